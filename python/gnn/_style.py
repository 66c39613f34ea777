"""Gives results back as the caller's kind of table, with ids in their own type.

The engine knows ids only as text, as they would stand in a CSV file.
"""

from __future__ import annotations

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, NamedTuple

from gnn import _keywords, _tables
from gnn._call import call
from gnn._progress import Silent
from gnn.errors import Error

LIBRARIES = ("pandas", "polars", "pyarrow")
# So many rows show which columns hold the ids.
_SAMPLE = 1000


class Style(NamedTuple):
    # One of LIBRARIES. None stands for pandas if that is installed, and else for Arrow.
    library: str | None = None
    # The Arrow type of each result column that holds ids.
    types: Mapping[str, Any] = {}

    def with_types(self, **types: Any) -> Style:
        known = {name: kind for name, kind in types.items() if kind is not None}
        return Style(self.library, {**self.types, **known})

    def table(self, rows: Any) -> Any:
        """The caller's kind of table for these rows, or None for none."""
        return None if rows is None else self.convert(self.typed(rows))

    def typed(self, rows: Any) -> Any:
        """An Arrow table with the ids in their types."""
        import pyarrow as pa

        table = pa.table(rows)
        # A column without any value has no type of its own.
        usual = {"rank": pa.int64(), "walk": pa.int64(), "score": pa.float32()}
        for at, name in enumerate(table.column_names):
            values = table.column(at)
            if pa.types.is_null(values.type):
                values = values.cast(usual.get(name, pa.large_string()))
            if name in self.types and pa.types.is_large_string(values.type):
                values = _restored(values, self.types[name])
            table = table.set_column(at, name, values)
        return table

    def convert(self, table: Any) -> Any:
        library = self.library or ("pandas" if find_spec("pandas") else "pyarrow")
        if library == "polars":
            import polars

            return polars.from_arrow(table)
        return table.to_pandas() if library == "pandas" else table


def prepare(name: str, data: Any) -> tuple[Any, Style]:
    """Paths as they are and anything else as an Arrow table, with the caller's library."""
    if _tables.is_path(data):
        return data, Style()
    if isinstance(data, list | tuple) and data and all(map(_is_input, data)):
        parts = [prepare(name, part) for part in data]
        return [part for part, _ in parts], parts[0][1]
    library = _tables.library_of(data)
    return _tables.to_arrow(name, data), Style(library if library in LIBRARIES else None)


def _is_input(value: Any) -> bool:
    return _tables.is_path(value) or _tables.is_frame(value)


def sample_roles(table: Any, options: Mapping[str, Any]) -> dict[str, str]:
    """Which column the engine takes for what, by the first rows and the keywords for reading."""
    reading = {
        name: value
        for name, value in options.items()
        if name in _keywords.keywords("info") and (name == "graph" or "column" in name)
    }
    reading.pop("nodes_columns", None)
    sample = table.slice(0, _SAMPLE)
    found = call("info", [sample], reading, Silent()).facts["columns"]
    return {role: name for role, name in found.items() if name is not None}


def id_types(
    data: Any, options: Mapping[str, Any], roles: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """The Arrow types of a table's users and items, or of its sources and targets."""
    import pyarrow as pa

    table = data[0] if isinstance(data, list) else data
    if not isinstance(table, pa.Table):
        return {}
    try:
        roles = roles or sample_roles(table, options)
    except Error:
        # The job itself reports what is wrong with the table.
        return {}
    types = {}
    for role in filter(roles.get, ("user", "item", "source", "target")):
        field = table.field(column_index(table, roles[role]))
        is_list = pa.types.is_list(field.type) or pa.types.is_large_list(field.type)
        types[role] = field.type.value_type if is_list else field.type
    return types


def column_index(table: Any, described: str) -> int:
    """The place of the column that a report calls by its name, or else `column 2`."""
    names = [name.strip() for name in table.column_names]
    return names.index(described) if described in names else int(described.split()[-1]) - 1


def _restored(texts: Any, kind: Any) -> Any:
    """The ids in this type. They stay text if one does not fit, such as a guest's."""
    import pyarrow as pa

    if pa.types.is_dictionary(kind):
        is_view = pa.types.is_string_view(kind.value_type)
        return (texts if is_view else _restored(texts, kind.value_type)).dictionary_encode()
    try:
        if kind == pa.uuid():
            from uuid import UUID

            return pa.array([text and UUID(text).bytes for text in texts.to_pylist()], kind)
        ids = texts.cast(kind)
    except (pa.ArrowException, ValueError):
        return texts
    # 007 is another id than 7.
    return texts if pa.types.is_integer(kind) and not ids.cast(texts.type).equals(texts) else ids
