"""Turns what the caller has into Arrow tables. Each library is imported only once it is needed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any

from gnn import _ids
from gnn.errors import DataError

# Such a column shows that a table of features or vectors has its ids among its columns.
_ID_NAME = re.compile(r"id|(node|vertex|item|sku|user)_?(id)?|feature", re.IGNORECASE)


def library_of(value: Any) -> str | None:
    """The library that a value's class, or a base of that, comes from."""
    known = ("pandas", "polars", "pyarrow", "numpy", "scipy", "networkx", "pyspark")
    libraries = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((library for library in libraries if library in known), None)


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def is_scalar(value: Any) -> bool:
    return isinstance(value, str | bytes) or not isinstance(value, Iterable)


def is_missing(value: Any) -> bool:
    is_nan = not isinstance(value, int | str) and str(value) in ("nan", "<NA>", "NaT")
    return value is None or is_nan


def is_frame(value: Any) -> bool:
    """Whether it has named columns. A series has a C stream too, but also a single type."""
    is_series = any(hasattr(type(value), name) for name in ("dtype", "type"))
    return _is_lazy(value) or (hasattr(type(value), "__arrow_c_stream__") and not is_series)


def is_embedding(value: Any) -> bool:
    return isinstance(value, tuple) and _field_names(value) == ("ids", "vectors")


def is_view(value: Any) -> bool:
    """Whether it is a NetworkX graph's `nodes` or `edges`, and not the graph."""
    kind = type(value).__name__
    return library_of(value) == "networkx" and (kind == "NodeView" or "Edge" in kind)


def _is_lazy(value: Any) -> bool:
    return library_of(value) == "polars" and hasattr(type(value), "collect")


def to_list(values: Any) -> list[Any]:
    """The values of any list, array or series, or else the one value."""
    if is_frame(values):
        raise TypeError("expected some values, and got a table; pass one of its columns")
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            return to_list(getattr(values, method)())
    return [values] if is_scalar(values) else list(values)


def to_scalar(value: Any) -> Any:
    """Python's own number for one of NumPy's, and the text of anything else."""
    return value.item() if library_of(value) == "numpy" else str(value)


def to_node(node: Any) -> Any:
    """Arrow would take a tuple for a list of nodes, so it becomes its text."""
    return node if is_scalar(node) else str(node)


def index_as_ids(name: str, value: Any) -> Any:
    """Names the index of a frame of features or vectors, if that is where its ids are."""
    if library_of(value) != "pandas" or not _has_a_row_for_each_id(name):
        return value
    frame = value.to_frame() if hasattr(type(value), "to_frame") else value
    index = frame.index
    if list(index.names) != [None]:
        return frame
    if list(index) == list(range(len(index))):
        return value
    return frame if _has_id_column(frame) else frame.rename_axis("id")


def _has_a_row_for_each_id(name: str) -> bool:
    return name == "features" or name.endswith("vectors")


def _has_id_column(frame: Any) -> bool:
    from pandas.api.types import infer_dtype

    if any(_ID_NAME.fullmatch(str(name)) for name in frame.columns):
        return True
    # An index of whole numbers may be only what sorting or filtering has left of the rows' numbers.
    if infer_dtype(frame.index) != "integer":
        return False
    for at, (_, values) in enumerate(frame.items()):
        kinds = ("string", "categorical", "integer") if at == 0 else ("string",)
        if infer_dtype(values) in kinds and values.is_unique:
            return True
    return False


def to_input(name: str, value: Any) -> Any:
    """What the engine reads for the argument of this name: a table, or the bytes of a file."""
    if name == "features" and library_of(value) == "scipy":
        from scipy.io import mmwrite

        file = BytesIO()
        mmwrite(file, value.astype("float32"), symmetry="general")
        return file.getvalue()
    return to_arrow(name, value)


def to_arrow(name: str, value: Any) -> Any:
    """The table for the argument of this name. Columns of numbers are not copied."""
    import pyarrow as pa

    try:
        table = _table(name, value)
    except (pa.ArrowException, OSError, ValueError) as cause:
        raise DataError(f"`{name}` makes no table: {cause}") from cause
    if table.num_columns == 0:
        raise DataError(f"`{name}` has no columns")
    return table


def _table(name: str, value: Any) -> Any:
    import pyarrow as pa

    library = library_of(value)
    if library == "pyspark":
        raise TypeError(f"`{name}` is on Spark; use gnn.spark, or collect it with toArrow()")
    if is_embedding(value):
        return _of_vectors(*value)
    if is_view(value):
        return _of_view(name, value)
    if library == "numpy" and value.dtype.names:
        return _named(value.dtype.names, (value[field] for field in value.dtype.names))
    if is_frame(value):
        if library == "pandas":
            return _of_pandas(value)
        return pa.table(value.collect() if _is_lazy(value) else value)
    if library == "scipy":
        return _of_interaction_matrix(value)
    if library == "numpy" and value.ndim == 2:
        return _of_matrix(name, value)
    if isinstance(value, Mapping):
        return _of_mapping(name, value)
    if is_scalar(value) or library == "networkx":
        raise TypeError(f"`{name}` takes a path or a table, not {type(value).__name__}")
    return _of_sequence(name, value)


def column(values: Any) -> Any:
    """An Arrow column. Values of mixed or unknown types become their text."""
    import pyarrow as pa

    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        texts = [None if is_missing(value) else _ids.text(value) for value in values]
        return pa.array(texts, pa.large_string())


def _named(names: Iterable[Any], columns: Iterable[Any]) -> Any:
    import pyarrow as pa

    return pa.table([column(values) for values in columns], names=[str(name) for name in names])


def _of_pandas(frame: Any) -> Any:
    # An index without a name only numbers the rows.
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [frame.index.get_level_values(name) for name in levels]
    return _named([*levels, *frame.columns], columns + [values for _, values in frame.items()])


def _of_interaction_matrix(matrix: Any) -> Any:
    entries = matrix.tocoo()
    is_set = entries.data != 0
    columns = [entries.row[is_set], entries.col[is_set], entries.data[is_set]]
    return _named(["user", "item", "quantity"], columns).select(
        [0, 1] if (columns[2] == 1).all() else [0, 1, 2]
    )


def _of_matrix(name: str, matrix: Any) -> Any:
    if _has_a_row_for_each_id(name):
        return _of_vectors(range(len(matrix)), matrix)
    return _named(_names(name, matrix.shape[1]), matrix.T)


def _of_vectors(ids: Any, matrix: Any) -> Any:
    return _named(["id", *(f"x{at}" for at in range(matrix.shape[1]))], [ids, *matrix.T])


def _field_names(row: Any) -> tuple[str, ...] | None:
    """Those of a named tuple or of a NumPy record. None for anything else."""
    names = row.dtype.names if library_of(row) == "numpy" else getattr(row, "_fields", None)
    return tuple(names) if names else None


def _names(name: str, width: int) -> Iterable[Any]:
    """For columns that have none. More than two are left to the keyword `columns`."""
    if width != 2:
        return range(width)
    if name in ("data", "valid", "test", "pairs", "histories"):
        return "user", "item"
    return ("node", "label") if name == "labels" else ("source", "target")


def _of_view(name: str, view: Any) -> Any:
    # Called, a multigraph's view leaves out the edges' keys.
    rows = view() if callable(view) else view
    if type(view).__name__ == "NodeView":
        return _of_sequence(name, map(to_node, rows))
    return _of_sequence(name, [(*map(to_node, row[:2]), *row[2:]) for row in rows])


def _of_mapping(name: str, mapping: Mapping[Any, Any]) -> Any:
    if name == "labels" and not {"node", "label"} <= mapping.keys():
        return _named(["node", "label"], [list(map(to_node, mapping)), list(mapping.values())])
    return _named(mapping, map(to_list, mapping.values()))


def _of_sequence(name: str, sequence: Any) -> Any:
    values = to_list(sequence)
    if values and isinstance(values[0], Mapping):
        keys = dict.fromkeys(key for row in values for key in row)
        return _named(keys, ([row.get(key) for row in values] for key in keys))
    if values and (fields := _field_names(values[0])):
        return _named(fields, zip(*values, strict=True))
    if values and not is_scalar(values[0]):
        return _named(_names(name, len(values[0])), zip(*values, strict=True))
    if name == "labels":
        nodes = sequence.index if library_of(sequence) == "pandas" else range(len(values))
        return _named(["node", "label"], [nodes, values])
    kind = next((kind for kind in ("user", "node") if kind in name), "item")
    return _named([kind], [values])
