"""What jobs give back, beside tables and models."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from gnn._style import Style

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

    from gnn import _native


class Report(dict[str, Any]):
    """The object that the command prints with `--json`. Its keys are also attributes.

    >>> model.report.metrics["recall@20"]

    It prints as a table of its metrics, and that of a training draws its charts in a notebook.
    """

    def __init__(
        self,
        facts: Mapping[str, Any],
        library: str | None = None,
        draw: Callable[[], str | None] | None = None,
    ) -> None:
        super().__init__(facts)
        self._library, self._draw = library, draw
        self._page: str | None = None

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        raise AttributeError(f"the report has no {name!r}, but {', '.join(self)}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __reduce__(self) -> tuple[Any, ...]:
        return Report, (dict(self), self._library), {"_page": self._page}

    def table(self) -> Any:
        """The metrics, with a row for each model that was tested, baselines included."""
        import pyarrow as pa

        return Style(self._library).convert(pa.Table.from_pylist(self._rows()))

    def html(self) -> str:
        """For a model trained in this process, the page of `--report`. Otherwise a table."""
        if self._page is None and self._draw:
            self._page = self._draw()
        return self._page or self._html_table()

    def _rows(self) -> list[dict[str, Any]]:
        baselines = self.get("baselines") or [self.get("baseline")]
        tested = self["models"].values() if "models" in self else [self, *baselines]
        return [
            {"model": each.get("model", ""), **each["metrics"]}
            for each in tested
            if isinstance(each, dict) and each.get("metrics")
        ]

    def _cells(self) -> list[list[str]]:
        """A row for each metric, or else for each key."""
        rows = self._rows()
        if not rows:
            return [[name, str(value)] for name, value in self.items()]
        return [[name, *(_cell(row.get(name)) for row in rows)] for name in rows[0]]

    def _html_table(self) -> str:
        rows = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in self._cells())
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"

    def __repr__(self) -> str:
        if not self._rows():
            return f"Report({super().__repr__()})"
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)

    def _repr_html_(self) -> str:
        html = self.html()
        if self._page is None:
            return html
        # The frame keeps the page's style and script apart from the notebook's.
        frame = 'sandbox="allow-scripts" width="100%" height="720" style="border:0"'
        return f'<iframe title="Report" {frame} srcdoc="{escape(html)}"></iframe>'


def _cell(value: Any) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value or "")


class Result(NamedTuple):
    """The rows that a command lists, and its report."""

    table: Any
    report: Report


class Embedding(NamedTuple):
    """A row of `vectors` for each of the `ids`. Both are NumPy arrays.

    It can be passed whole as `item_vectors`, as `features`, or to a command that takes vectors.
    """

    ids: NDArray[Any]
    vectors: NDArray[float32]


def embedding(vectors: _native.Vectors, id_type: Any) -> Embedding:
    import numpy as np
    import pyarrow as pa

    rows, numbers, width = vectors
    ids = Style().with_types(id=id_type).typed(rows)["id"].combine_chunks()
    table = np.frombuffer(numbers, np.float32).reshape(-1, width)
    if ids.type == pa.uuid():
        return Embedding(np.array(ids.to_pylist(), object), table)
    return Embedding(ids.to_numpy(zero_copy_only=False, writable=True), table)
