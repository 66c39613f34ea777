"""Turns a function's arguments into a command line, and runs it in this process."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from numbers import Integral
from typing import Any, NamedTuple

from gnn import _ids, _keywords, _native, _tables
from gnn._keywords import Flag
from gnn._progress import Printer
from gnn.errors import DataError, SettingError


class Outcome(NamedTuple):
    facts: dict[str, Any]
    rows: _native.Rows | None
    vectors: _native.Vectors | None
    model: _native.Model | None


def call(
    command: str, inputs: Iterable[Any], options: Mapping[str, Any], printer: Printer | None = None
) -> Outcome:
    """Runs a command with these positional arguments and keywords. None is as if left out."""
    line = _CommandLine(options)
    for keyword, value in options.items():
        flag = _keywords.find(command, keyword)
        if value is not None:
            line.add(flag, value)
    line.words.append("--")
    places = (flag for flag in _keywords.commands()[command] if not flag.spelling)
    for value in inputs:
        place = next(places, None)
        if place is None:
            raise TypeError(f"{command}() got too many positional arguments")
        line.add_positional(place, value)

    threads = options.get("threads")
    threads = int(threads) if isinstance(threads, Integral) else threads
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= 1024):
        raise SettingError("`threads` must be a whole number between 1 and 1024")
    with printer or Printer(quiet=bool(options.get("quiet"))) as listener:
        done = _native.run([*command.split(), *line.words], line.inputs, threads, listener)
    return Outcome(json.loads(done["facts"]) or {}, done["rows"], done["vectors"], done["model"])


class _CommandLine:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self.words: list[str] = []
        # By the names that stand for them among the words, and in messages.
        self.inputs: dict[str, Any] = {}

    def add(self, flag: Flag, value: Any) -> None:
        if flag.value is None:
            if not _tables.is_scalar(value) or value not in (True, False):
                raise TypeError(f"`{flag.keyword}` is True or False, not {type(value).__name__}")
            self.words += [str(flag.spelling)] if value else []
            return
        texts = [self._path(flag.keyword, value)] if flag.is_path else self._texts(flag, value)
        if not flag.repeats:
            texts = [",".join(texts)]
        elif flag.may_be_empty and not texts:
            self.words.append(str(flag.spelling))
        elif flag.keyword in ("from_", "node") and not texts:
            raise SettingError(f"`{flag.keyword}` is empty; leave it out for the whole graph")
        self.words += [f"{flag.spelling}={text}" for text in texts]

    def add_positional(self, place: Flag, value: Any) -> None:
        is_several = place.repeats and isinstance(value, list | tuple) and len(value) > 0
        if is_several and all(_tables.is_path(part) or _tables.is_frame(part) for part in value):
            self.words += [self._path(f"{place.id}[{at}]", part) for at, part in enumerate(value)]
        else:
            self.words.append(self._path(place.id, value))

    def _path(self, name: str, value: Any) -> str:
        if _tables.is_path(value):
            return os.fsdecode(value)
        if name in ("out", "save", "report", "checkpoint", "per_user"):
            raise TypeError(f"`{name}` is a path to write to, not {type(value).__name__}")
        if self._options.get(f"{name}_columns") is None:
            value = _tables.index_as_ids(name, value)
        is_model = isinstance(value, _native.Model)
        self.inputs[f"<{name}>"] = value if is_model else _tables.to_input(name, value)
        return f"<{name}>"

    def _texts(self, flag: Flag, value: Any) -> list[str]:
        if _tables.is_view(value) or not isinstance(value, Mapping):
            return [_text(flag, each) for each in _tables.to_list(value)]
        # As in event_weights={"view": 1}, or relation={"item:by:brand": table}.
        names_files = str(flag.value).endswith("FILE")
        return [
            f"{key}={self._path(key, each) if names_files else _text(flag, each)}"
            for key, each in value.items()
        ]


def _text(flag: Flag, value: Any) -> str:
    if isinstance(value, timedelta):
        return f"{value.total_seconds()}s"
    if not _tables.is_scalar(value):
        raise TypeError(f"`{flag.keyword}` takes numbers or texts, not {type(value).__name__}")
    if _tables.is_missing(value):
        raise DataError(f"`{flag.keyword}` has a missing value")
    if flag.value == "BOOL":
        return str(value).lower()
    return _ids.text(value) if flag.value == "ID" or isinstance(value, bytes) else str(value)
