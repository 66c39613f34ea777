"""What the jobs on Spark share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, functions

from gnn import _style
from gnn._call import call
from gnn._progress import Silent
from gnn.errors import DataError, SettingError
from gnn.model import Model

# So many rows show the roles of a frame's columns.
SAMPLE = 1000
# Unicode's white space, which the engine trims from an id.
BLANKS = "".join(filter(str.isspace, map(chr, [*range(0x1C), *range(0x20, 0x3001)])))


def require_frame(name: str, value: Any) -> None:
    if not isinstance(value, DataFrame):
        raise TypeError(f"`{name}` takes a Spark data frame, not {type(value).__name__}")


def roles(frame: DataFrame, options: Mapping[str, Any]) -> dict[str, str]:
    """The name of the column in each role, as the engine chooses them on one machine."""
    rows = sample(frame)
    return _by_name(rows, _style.sample_roles(rows, options))


def sample(frame: DataFrame) -> pa.Table:
    # A sorted frame starts with its nulls, and another may have a column of nothing else.
    for source in (frame.dropna(subset=[_quoted(name) for name in frame.columns]), frame):
        if len(rows := source.limit(SAMPLE).toArrow()) > 0:
            return rows
    raise DataError("the data frame has no rows")


def history_roles(model: Model, rows: pa.Table, options: Mapping[str, Any]) -> dict[str, str]:
    """The same for histories, which a model reads by the columns that it remembers."""
    found = _style.noted_roles(rows, _notes(model, rows, options))
    return _by_name(rows, found if "user" in found else _style.sample_roles(rows, options))


def require_settled_scale(
    model: Model, rows: pa.Table, rating: str, options: Mapping[str, Any]
) -> None:
    """Fails if a rating is judged by those beside it, which differ between partitions."""

    def has_dislikes(*ratings: float) -> bool:
        at = rows.column_names.index(rating)
        parts = [rows.set_column(at, rating, pa.repeat(each, len(rows))) for each in ratings]
        notes = _notes(model, pa.concat_tables(parts), options)
        return any("rated below" in note for note in notes)

    # Equal ratings show no scale, and these two show one of five stars.
    if not has_dislikes(0.25) and has_dislikes(0.25, 5.0):
        raise SettingError(
            f"the model knows no scale for the ratings in {rating!r}, and each partition would "
            "guess its own; pass `min_rating` or `every_row`, or drop that column"
        )


def _notes(model: Model, histories: pa.Table, options: Mapping[str, Any]) -> list[str]:
    printer = Silent()
    call("recommend", [model._native], {**options, "histories": histories, "quiet": None}, printer)
    return printer.notes


def _by_name(rows: pa.Table, found: Mapping[str, str]) -> dict[str, str]:
    names = rows.column_names
    return {role: names[_style.column_index(rows, name)] for role, name in found.items()}


def ids(frame: DataFrame, name: str) -> Any:
    """A column of ids, which is null where one machine would find a blank."""
    column = functions.col(_quoted(name))
    kind = frame.schema[name].dataType.typeName()
    if kind == "string":
        return functions.nullif(functions.btrim(column, functions.lit(BLANKS)), functions.lit(""))
    if kind in ("array", "map", "struct"):
        raise DataError(f"the column {name!r} has the type {kind}; give each id a row of its own")
    return (
        functions.when(~functions.isnan(column), column) if kind in ("float", "double") else column
    )


def _quoted(name: str) -> str:
    """In backticks, a dot is part of the name."""
    return f"`{name.replace('`', '``')}`"


def check_partitions(partitions: int | None) -> None:
    if partitions is not None and not (isinstance(partitions, int) and partitions > 0):
        raise SettingError("`partitions` must be a whole number above 0")


def threads() -> int:
    """The cores that Spark has given this task."""
    return int(TaskContext.get().cpus())


def to_bytes(values: pa.Array) -> bytes:
    """An Arrow stream. Pickling a slice would copy all that it was cut from."""
    batch, sink = pa.record_batch({"values": values}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write(batch)
    return bytes(sink.getvalue())


def from_bytes(stream: bytes) -> pa.Array:
    return pa.ipc.open_stream(stream).read_next_batch()[0]
