"""The stubs, the help and the guide follow the program."""

import inspect
from pathlib import Path

import pytest

import gnn
from gnn._keywords import PASSED_ON

ROOT = Path(__file__).parents[2]
STUBS = ROOT / "python" / "gnn" / "_options.pyi"
HEAD = """\
# The flags of each command. `python/run-tests --write-stubs` writes this file.

from collections.abc import Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import Any, TypeAlias, TypedDict

# A path, or a table, matrix or graph of any library.
Data: TypeAlias = str | PathLike[str] | Any
# A pandas, polars or Arrow table.
Table: TypeAlias = Any
Id: TypeAlias = object
Ids: TypeAlias = Id | Iterable[Id]
Text: TypeAlias = str | float | Iterable[str | float] | Mapping[str, Any]
"""
TYPES = {
    None: "bool",
    "BOOL": "bool",
    "N": "int",
    "X": "float",
    "ID": "Id",
    "TIME": "str | timedelta",
}


def fields(flags):
    def annotation(flag):
        if flag.is_path:
            return "Data"
        kind = TYPES.get(flag.value, "str" if flag.value in ("NAME", "HOW") else "Text")
        return f"{kind} | Iterable[{kind}]" if flag.repeats and kind != "Text" else kind

    return [f"    {name}: {annotation(flag)} | None\n" for name, flag in sorted(flags.items())]


def stubs():
    own = {
        name.title().replace(" ", ""): fields(flags) for name, flags in sorted(PASSED_ON.items())
    }
    common = sorted(set.intersection(*map(set, own.values())))
    classes = [f"class Common(TypedDict, total=False):\n{''.join(common)}"]
    for name, lines in own.items():
        body = "".join(line for line in lines if line not in common)
        classes.append(f"class {name}(Common, total=False):\n{body}")
    return "\n".join([HEAD, *classes])


def test_the_stubs_have_every_flag(request):
    if request.config.getoption("--write-stubs"):
        STUBS.write_text(stubs())
    assert STUBS.read_text() == stubs(), "run python/run-tests --write-stubs"


def test_help_shows_the_flags_as_keywords():
    assert "min_rating" in inspect.signature(gnn.train).parameters
    assert "min_rating\n    Take lower ratings" in gnn.train.__doc__
    assert "from_" in inspect.signature(gnn.rank).parameters


@pytest.mark.filterwarnings("ignore::gnn.DataWarning")
def test_the_guide_runs(run_guide):
    assert len(run_guide("python.md")["lists"]) > 0
