"""The commands' flags as keywords. They come from the program itself, so none is listed here."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable
from functools import cache
from keyword import iskeyword
from typing import Any, NamedTuple, TypeVar

from gnn import _native

Function = TypeVar("Function", bound=Callable[..., Any])

# For each command that has a function, the keywords that this passes on. The stubs list them.
PASSED_ON: dict[str, dict[str, Flag]] = {}


class Flag(NamedTuple):
    id: str
    spelling: str | None  # None for a positional argument
    help: str
    value: str | None  # its placeholder, such as N or FILE; None for a switch
    default: str | None
    is_path: bool
    repeats: bool
    may_be_empty: bool

    @property
    def keyword(self) -> str:
        return _as_keyword(self.spelling or self.id)


def _as_keyword(spelling: str) -> str:
    name = spelling.lstrip("-").replace("-", "_")
    return f"{name}_" if iskeyword(name) else name


@cache
def commands() -> dict[str, list[Flag]]:
    described = json.loads(_native.describe_flags())
    return {name: [Flag(**flag) for flag in flags] for name, flags in described.items()}


@cache
def keywords(command: str) -> dict[str, Flag]:
    return {flag.keyword: flag for flag in commands()[command] if flag.spelling}


def find(command: str, keyword: str) -> Flag:
    """The flag of a keyword. An unknown one is a TypeError, as for any function."""
    known = keywords(command)
    if keyword in known:
        return known[keyword]
    from difflib import get_close_matches

    advice = "".join(f"; did you mean {near!r}?" for near in get_close_matches(keyword, known, 1))
    raise TypeError(f"{command}() got an unexpected keyword argument {keyword!r}{advice}")


@cache
def _spellings() -> dict[str, str]:
    flags = (flag for flags in commands().values() for flag in flags)
    return {flag.spelling: f"`{flag.keyword}`" for flag in flags if flag.spelling}


# A value from a table stands in double quotes, and stays as it is.
_FLAG = re.compile(r""" "[^"]*" | (?<![\w'-])('?)(--?[a-z][a-z-]*)(?:\ [<\[][^ ']*)?\1 """, re.X)


def respell(message: str) -> str:
    """The message with `min_rating` in place of --min-rating."""
    return _FLAG.sub(lambda match: _spellings().get(match[2], match[0]), message)


def runs(command: str, *without: str) -> Callable[[Function], Function]:
    """Puts the command's flags into the signature and the docstring, for help and completion.

    `without` names those that the function sets itself.
    """

    def describe(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        taken = {*without, *(each.name for each in own)}
        flags = {name: flag for name, flag in keywords(command).items() if name not in taken}
        PASSED_ON[command] = flags
        named = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, named, default=None) for name in flags]
        function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        lines = "\n".join(f"{name}\n    {_help(flag)}" for name, flag in flags.items())
        summary = inspect.cleandoc(function.__doc__ or "")
        function.__doc__ = f"{summary}\n\nOther Parameters\n----------------\n{lines}"
        return function

    return describe


def _help(flag: Flag) -> str:
    return respell(flag.help) + (f" (default: {flag.default})" if flag.default else "")
