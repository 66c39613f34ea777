"""Jobs on tables of interactions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

from gnn import _edges, _ids, _keywords
from gnn._call import call
from gnn._keywords import runs
from gnn._style import Style, id_types, prepare
from gnn._tables import column, is_embedding, library_of
from gnn.errors import SettingError
from gnn.model import Model
from gnn.results import Report, Result

if TYPE_CHECKING:
    from gnn import _options as keywords
    from gnn._options import Data


@runs("train")
def train(data: Data, **options: Unpack[keywords.Train]) -> Model:
    """Fit a recommender, or a model of ratings, and measure it on held-out rows.

    >>> model = gnn.train(orders, items=products)
    >>> model.report

    `data` is a table of users and items, with any ratings, times, orders or events; a SciPy matrix
    of users by items; a path; or a list of tables or paths. Its columns are worked out.
    """
    data, style = prepare("data", data)
    done = call("train", [data], options)
    assert done.model is not None
    style = style.with_types(**id_types(data, options, done.facts["data"]["columns"]))
    return Model(done.model, style, Report(done.facts, style.library, done.model.page))


@runs("compare")
def compare(data: Data, **options: Unpack[keywords.Compare]) -> Report:
    """Test several recommenders on one split, to see which suits the data.

    >>> gnn.compare(orders, models=["lightgcn", "als", "popular"]).table()
    """
    data, style = prepare("data", data)
    return Report(call("compare", [data], options).facts, style.library)


@runs("tune")
def tune(data: Data, **options: Unpack[keywords.Tune]) -> Report:
    """Search a recommender's settings on validation rows.

    >>> best = gnn.tune(orders, model="als", budget="5m")
    >>> gnn.train(orders, model=best.model, **best.settings)
    """
    return Report(call("tune", [data], options).facts)


@runs("info")
def info(data: Data, **options: Unpack[keywords.Info]) -> Report:
    """Show how a table is understood: its columns' roles, its counts, and what is set aside."""
    return Report(call("info", [data], options).facts)


def run(command: str, *inputs: Data | Model, **options: Any) -> Result:
    """Run any other command that ends by itself, with tables or a model in place of its files.

    >>> clusters, report = gnn.run("cluster", embedding, k=8)

    Ids come back as text, apart from those of a model, an embedding or a graph.
    """
    command = command.replace("_", "-")
    if command in ("train", "update", "embed"):
        raise SettingError(f"{command!r} gives more than a table; call the function of that name")
    names = (name for name in _keywords.commands() if " " not in name)
    known = {*names} - {"serve", "datasets", "completions", "export", "help"}
    if command not in known:
        raise SettingError(f"{command!r} is not among the commands {', '.join(sorted(known))}")
    first: Any = inputs[0] if inputs else None
    is_polars_or_arrow = library_of(first) in ("polars", "pyarrow")
    style = Style(library_of(first) if is_polars_or_arrow else None)
    style = first._style if isinstance(first, Model) else style
    if first is not None and is_embedding(first):
        style = style.with_types(node=_ids.type_of(column(first[0])))
    is_graph = library_of(first) == "networkx" or (
        library_of(first) == "scipy" and command != "info"
    )
    if is_graph and "directed" in _keywords.keywords(command):
        edges, options, style, _ = _edges.read(first, options)
        inputs = (edges, *inputs[1:])
    given = [each._native if isinstance(each, Model) else each for each in inputs]
    done = call(command, given, options)
    return Result(style.table(done.rows), Report(done.facts, style.library))
