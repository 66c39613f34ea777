"""Turns SciPy matrices and NetworkX graphs into tables of edges, and the keywords for those."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from gnn import _ids, _tables
from gnn._style import Style, id_types, prepare
from gnn.errors import DataError


class Graph(NamedTuple):
    edges: Any
    options: dict[str, Any]
    style: Style
    # All nodes in the caller's order, for a matrix or a NetworkX graph.
    nodes: Any = None


def read(graph: Any, options: Mapping[str, Any]) -> Graph:
    library, style, nodes = _tables.library_of(graph), Style(), None
    if library == "scipy" or (library == "networkx" and hasattr(graph, "is_directed")):
        given = {name: value for name, value in options.items() if value is not None}
        if library == "scipy":
            edges, implied = _of_matrix(graph, given)
        else:
            edges, implied = _of_networkx(graph, given)
            _require_order(graph, given)
            given |= {name: _nodes(graph, given[name]) for name in given.keys() & {"from_", "node"}}
        options = implied | given
        if options.get("bipartite"):
            options = {**options, "nodes": given.get("nodes")}
        elif "nodes" not in given:
            nodes = implied["nodes"]["node"]
        kind = _ids.type_of(edges["source"], implied["nodes"]["node"])
    else:
        edges, style = prepare("edges", graph)
        kind = id_types(edges, {**options, "graph": True}).get("node")
    style = style.with_types(node=kind, source=kind, target=kind)
    return Graph(edges, dict(options), style, nodes)


def _require_order(graph: Any, given: Mapping[str, Any]) -> None:
    """Rows without ids could follow the graph's order of nodes, or the nodes' own numbers."""
    for name in given.keys() & {"labels", "features"}:
        value = given[name]
        is_list = isinstance(value, list) and all(map(_tables.is_scalar, value))
        is_bare = is_list or _tables.library_of(value) in ("numpy", "scipy")
        if is_bare and list(graph) != list(range(len(graph))):
            raise DataError(
                f"`{name}` has no ids, and the graph's nodes are not 0, 1, 2 and so on in order; "
                "pass a dict, a table or an Embedding, or add the nodes to the graph in that order"
            )


def _nodes(graph: Any, asked: Any) -> list[Any]:
    """One node, which may be a tuple, or several."""
    is_one = isinstance(asked, tuple | frozenset) and asked in graph
    return [_tables.to_node(node) for node in ([asked] if is_one else _tables.to_list(asked))]


def _of_matrix(matrix: Any, given: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A symmetric matrix is an undirected graph, and an oblong one a bipartite graph."""
    import numpy as np
    import pyarrow as pa

    rows = matrix.tocsr()
    is_bipartite = given.get("bipartite", rows.shape[0] != rows.shape[1])
    is_square = rows.shape[0] == rows.shape[1] and not is_bipartite
    # Only then do an entry and its mirror image stand for one edge.
    is_symmetric = is_square and not given.get("directed") and (rows != rows.T).nnz == 0
    entries = rows.tocoo()
    keep = (entries.data != 0) & ((entries.row <= entries.col) | (not is_symmetric))
    columns = {"source": entries.row[keep], "target": entries.col[keep]}
    if (entries.data[keep] != 1).any():
        columns["weight"] = entries.data[keep]
    nodes = pa.table({"node": np.arange(rows.shape[0])})
    implied = {"directed": is_square and not is_symmetric, "bipartite": is_bipartite}
    return pa.table(columns), implied | {"nodes": nodes}


def _of_networkx(graph: Any, given: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    import pyarrow as pa

    if given.get("directed"):
        graph = graph.to_directed(as_view=True)
    ids = _tables.column([_tables.to_node(node) for node in graph])
    place = {node: at for at, node in enumerate(graph)}
    edges = list(graph.edges(data="weight"))
    columns = {
        name: ids.take(pa.array([place[edge[end]] for edge in edges], pa.int64()))
        for end, name in enumerate(("source", "target"))
    }
    if any(weight is not None for *_, weight in edges):
        columns["weight"] = _tables.column(
            [1 if weight is None else weight for *_, weight in edges]
        )
    return pa.table(columns), {"directed": graph.is_directed(), "nodes": pa.table({"node": ids})}
