"""Gives results back as the caller's kind of table, with ids in their own type.

The engine knows ids only as text, as they would stand in a CSV file.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any, NamedTuple

from gnn import _ids, _keywords, _tables
from gnn._call import call
from gnn._progress import Silent
from gnn.errors import Error

LIBRARIES = ("pandas", "polars", "pyarrow")
# So many rows show which columns hold the ids.
_SAMPLE = 1000
# The engine's note on a table starts as in `<data> (Arrow; user = id, item = sku): 9 rows`.
_NOTED_COLUMNS = re.compile(r"<\w+> \([^;]*; (user = .*?)\): [\d,]+ row")
_NOTED_ROLE = re.compile(r"(?:^|, )(user|item|rating|time|order|quantity|event|status|label) = ")


class Style(NamedTuple):
    # One of LIBRARIES. None stands for pandas if that is installed, and else for Arrow.
    library: str | None = None
    # For each result column that holds ids, what `_ids.type_of` says of them.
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
        usual = {"rank": "int64", "walk": "int64", "score": "float32", "rating": "float32"}
        for at, name in enumerate(table.column_names):
            values = table.column(at)
            if pa.types.is_null(values.type):
                values = values.cast(usual.get(name, pa.large_string()))
            if name in self.types and pa.types.is_large_string(values.type):
                values = _ids.restored(values, self.types[name])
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


def noted_roles(table: Any, notes: Iterable[str]) -> dict[str, str]:
    """Which column a job took for what. A model remembers its columns, and only a note tells."""
    found = next(filter(None, map(_NOTED_COLUMNS.match, notes)), None)
    parts = _NOTED_ROLE.split(found[1])[1:] if found else []
    names = [name.strip() for name in table.column_names]
    return {
        role: name
        for role, name in zip(parts[::2], parts[1::2], strict=True)
        if name in names or re.fullmatch(r"column \d+", name)
    }


def id_types(
    data: Any, options: Mapping[str, Any], roles: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """The types of a table's users and items, or of its nodes."""
    import pyarrow as pa

    table = data[0] if isinstance(data, list) else data
    if not isinstance(table, pa.Table):
        return {}
    try:
        roles = roles or sample_roles(table, options)
    except Error:
        # The job itself reports what is wrong with the table.
        return {}
    columns = {}
    for role in filter(roles.get, ("user", "item", "source", "target")):
        ids = table.column(column_index(table, roles[role]))
        is_list = pa.types.is_list(ids.type) or pa.types.is_large_list(ids.type)
        columns[role] = ids.combine_chunks().flatten() if is_list else ids
    if "source" in columns:
        return {"node": _ids.type_of(*columns.values())}
    return {role: _ids.type_of(ids) for role, ids in columns.items()}


def column_index(table: Any, described: str) -> int:
    """The place of the column that a report calls by its name, or else `column 2`."""
    names = [name.strip() for name in table.column_names]
    return names.index(described) if described in names else int(described.split()[-1]) - 1
