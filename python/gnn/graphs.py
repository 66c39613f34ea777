"""Jobs on graphs.

A graph is a table or a file of edges, a SciPy sparse matrix, or a NetworkX graph. The last two
bring their weights, their direction and their isolated nodes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

from gnn import _edges, _tables
from gnn._call import call
from gnn._keywords import runs
from gnn.results import Embedding, Report, Result, embedding

if TYPE_CHECKING:
    from gnn import _options as keywords
    from gnn._options import Data, Table


@runs("embed")
def embed(graph: Data, **options: Unpack[keywords.Embed]) -> Embedding:
    """Give each node a vector, by node2vec or another `method`.

    >>> ids, vectors = gnn.embed(edges, dim=64)

    For a square matrix or a NetworkX graph, the rows are in the order of its nodes.
    """
    import numpy as np

    edges, given, style, nodes = _edges.read(graph, options)
    found = call("embed", [edges], given).vectors
    assert found is not None
    ids, vectors = embedding(found, style.types.get("node"))
    if nodes is None or given.get("whole"):
        return Embedding(ids, vectors)
    place = {node: at for at, node in enumerate(nodes.to_numpy())}
    order = np.argsort([place.get(node, len(place)) for node in ids], kind="stable")
    return Embedding(ids[order], vectors[order])


@runs("rank")
def rank(graph: Data, **options: Unpack[keywords.Rank]) -> Table:
    """List the nodes by PageRank, as a table of `node` and `score`.

    >>> gnn.rank(edges, from_=["alice"], k=10)  # personalised
    """
    edges, given, style, _ = _edges.read(graph, options)
    return style.table(call("rank", [edges], given).rows)


@runs("walk")
def walk(graph: Data, **options: Unpack[keywords.Walk]) -> Table:
    """Make random walks, as a table of each one's number, `walk`, and its list of `nodes`."""
    import numpy as np
    import pyarrow as pa

    edges, given, style, _ = _edges.read(graph, options)
    rows = call("walk", [edges], given).rows
    if rows is None:
        return None
    steps = style.typed(rows)
    numbers, starts = np.unique(steps["walk"].to_numpy(), return_index=True)
    nodes = pa.ListArray.from_arrays(np.append(starts, len(steps)), steps["node"].combine_chunks())
    return style.convert(pa.table({"walk": numbers, "nodes": nodes}))


@runs("classify")
def classify(
    graph: Data, labels: Data | None = None, **options: Unpack[keywords.Classify]
) -> Result:
    """Learn the labels of nodes with the models that suit the graph, and test on held-out ones.

    >>> table, report = gnn.classify(edges, labels, features=features)

    `labels` may also be a dict or a series by node, or an array with a label for each of the nodes
    0, 1, 2 and so on. For those nodes, `features` may be a NumPy or SciPy matrix. The table has
    `node`, `label` and `probability` for every node, unless it is written to `out`.
    """
    edges, given, style, _ = _edges.read(graph, {**options, "labels": labels})
    given.setdefault("all", given.get("out") is None)
    if labels is not None and not _tables.is_path(labels):
        labels = _tables.to_arrow("labels", labels)
        style = style.with_types(label=_label_type(labels))
    done = call("classify", [edges], {**given, "labels": labels})
    return Result(style.table(done.rows), Report(done.facts, style.library))


def _label_type(labels: Any) -> Any:
    names = [name.lower() for name in labels.column_names]
    if "label" in names:
        return labels.field(names.index("label")).type
    return labels.field(1).type if len(names) == 2 else None


@runs("link")
def link(graph: Data, **options: Unpack[keywords.Link]) -> Result:
    """List the likeliest missing edges, as `source`, `target` and `score`, and test the predictor.

    >>> table, report = gnn.link(edges, k=20)
    """
    edges, given, style, _ = _edges.read(graph, options)
    done = call("link", [edges], given)
    return Result(style.table(done.rows), Report(done.facts, style.library))


@runs("tune classify")
def tune_classify(
    graph: Data, labels: Data | None = None, **options: Unpack[keywords.TuneClassify]
) -> Report:
    """Search the model and settings of `classify` on validation nodes.

    >>> best = gnn.tune_classify(edges, labels, budget="2m")
    >>> gnn.classify(edges, labels, model=best.model, **best.settings)
    """
    edges, given, _, _ = _edges.read(graph, {**options, "labels": labels})
    return Report(call("tune classify", [edges], given).facts)


@runs("tune link")
def tune_link(graph: Data, **options: Unpack[keywords.TuneLink]) -> Report:
    """Search the model and settings of `link` on validation edges."""
    edges, given, _, _ = _edges.read(graph, options)
    return Report(call("tune link", [edges], given).facts)
