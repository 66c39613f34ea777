"""What the jobs on Spark share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, functions

from gnn import _style
from gnn.errors import DataError, SettingError

# So many rows show the roles of a frame's columns.
SAMPLE = 1000


def require_frame(name: str, value: Any) -> None:
    if not isinstance(value, DataFrame):
        raise TypeError(f"`{name}` takes a Spark data frame, not {type(value).__name__}")


def roles(frame: DataFrame, options: Mapping[str, Any]) -> dict[str, str]:
    """The name of the column in each role, as the engine chooses them on one machine."""
    sample = frame.limit(SAMPLE).toArrow()
    if len(sample) == 0:
        raise DataError("the data frame has no rows")
    found = _style.sample_roles(sample, options)
    return {role: frame.columns[_style.column_index(sample, name)] for role, name in found.items()}


def ids(frame: DataFrame, name: str) -> Any:
    """A column of ids, which is null where one machine would find a blank."""
    # In backticks, a dot is part of the name.
    column = functions.col(f"`{name.replace('`', '``')}`")
    kind = frame.schema[name].dataType.typeName()
    if kind == "string":
        return functions.nullif(
            functions.btrim(column, functions.lit(" \t\r\n")), functions.lit("")
        )
    if kind in ("array", "map", "struct"):
        raise DataError(f"the column {name!r} has the type {kind}; give each id a row of its own")
    return (
        functions.when(~functions.isnan(column), column) if kind in ("float", "double") else column
    )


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
