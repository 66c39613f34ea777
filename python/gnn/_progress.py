"""Shows a job's notes and progress on standard error, and raises its warnings."""

import inspect
import sys
import warnings
from typing import Self

from gnn._keywords import respell
from gnn.errors import DataWarning

_BAR = 24


class Printer:
    """Draws a bar in a terminal or a notebook. Elsewhere it writes a line as each stage starts."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet or sys.stderr is None
        self._draws = not self._quiet and ("ipykernel" in sys.modules or sys.stderr.isatty())
        self._stage = ""
        self._drawn = 0
        self.notes: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    def progress(self, stage: str, share: float) -> None:
        if self._draws:
            self._draw(f"{'#' * round(share * _BAR):-<{_BAR}} {share:4.0%} {stage}")
        elif stage != self._stage:
            self._stage = stage
            self.note(f"working: {stage}")

    def note(self, note: str) -> None:
        self.notes.append(note)
        if not self._quiet:
            self._draw("")
            print(_printable(respell(note)), file=sys.stderr)

    def warn(self, warning: str) -> None:
        self._draw("")
        warnings.warn(_printable(respell(warning)), DataWarning, stacklevel=_levels_to_caller())

    def _draw(self, line: str) -> None:
        if line or self._drawn:
            print(f"\r{line:{self._drawn}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._drawn = len(line)


class Silent(Printer):
    """For a job that the caller has not asked for."""

    def __init__(self) -> None:
        super().__init__(quiet=True)

    def warn(self, warning: str) -> None:
        pass


def _printable(text: str) -> str:
    """A message may quote a table, whose terminal codes must not act."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _levels_to_caller() -> int:
    frame, levels = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith("gnn."):
        frame, levels = frame.f_back, levels + 1
    return levels
