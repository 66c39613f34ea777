"""A trained recommender."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from gnn import _ids, _native, _tables
from gnn._call import call
from gnn._keywords import runs
from gnn._progress import Printer
from gnn._style import LIBRARIES, Style, id_types, noted_roles, prepare
from gnn.errors import SettingError
from gnn.results import Embedding, Report, embedding

if TYPE_CHECKING:
    from gnn import _options as keywords
    from gnn._options import Data, Id, Ids, Table


class Model:
    """A trained recommender, from `gnn.train` or `gnn.load`.

    It never changes, so threads can share it. It pickles with the kind of its tables and ids.
    """

    report: Report | None
    """The report of the training or update that made it. A loaded model has none."""

    def __init__(self, native: _native.Model, style: Style, report: Report | None = None) -> None:
        self._native, self._style, self.report = native, style, report

    @runs("recommend", "user", "all")
    def recommend(self, users: Ids | None = None, **options: Unpack[keywords.Recommend]) -> Table:
        """List the best items, as a table of `user`, `rank`, `item` and `score`.

        >>> model.recommend(["17", "18"], k=10, where="stock>0")
        >>> model.recommend(history=["sku-0513"])  # a new visitor
        >>> model.recommend()  # every user
        """
        given: dict[str, Any] = dict(options)
        style = self._style
        if "user" in given:
            raise TypeError("recommend() takes `users`, for one user too, and not `user`")
        if users is None and given.get("histories") is not None:
            return self._answer("recommend", given.pop("histories"), given)
        if users is not None:
            given["user"] = _tables.to_list(users)
            style = _asked_in(style, "user", given["user"])
            if not given["user"]:
                return style.table(dict.fromkeys(("user", "rank", "item", "score"), ()))
        elif given.get("history") is None:
            given["all"] = True
        return style.table(call("recommend", [self._native], given).rows)

    @runs("similar", "item", "node", "all")
    def similar(self, item: Ids | None = None, **options: Unpack[keywords.Similar]) -> Table:
        """List the most similar items, or users, as a table of `id`, `rank`, `similar` and `score`.

        >>> model.similar("sku-0513", k=5)
        >>> model.similar(user=["17"])
        """
        role, ids = ("item", item) if item is not None else ("user", options.get("user"))
        if ids is None:
            raise TypeError("similar() needs `item` or `user`")
        ids = _tables.to_list(ids)
        kind = _asked_in(self._style, role, ids).types.get(role)
        style = self._style.with_types(id=kind, similar=kind)
        if not ids:
            return style.table(dict.fromkeys(("id", "rank", "similar", "score"), ()))
        return style.table(call("similar", [self._native], {**options, role: ids}).rows)

    @runs("audience", "item")
    def audience(self, item: Ids, **options: Unpack[keywords.Audience]) -> Table:
        """List the users whom items suit best, as a table of `item`, `rank`, `user` and `score`."""
        given: dict[str, Any] = {**options, "item": _tables.to_list(item)}
        for name in ("allow", "deny"):
            # A bare list would be taken for items.
            if given.get(name) is not None and not _tables.is_path(given[name]):
                given[name] = _tables.to_arrow("users", given[name])
        style = _asked_in(self._style, "item", given["item"])
        if not given["item"]:
            return style.table(dict.fromkeys(("item", "rank", "user", "score"), ()))
        return style.table(call("audience", [self._native], given).rows)

    @runs("explain")
    def explain(
        self, user: Id | None = None, item: Id | None = None, **options: Unpack[keywords.Explain]
    ) -> Report:
        """Show why a user, or a `history`, and an item get their score.

        >>> model.explain("17", "sku-0513").history
        """
        facts = call("explain", [self._native], {**options, "user": user, "item": item}).facts
        return Report(facts, self._style.library)

    @runs("predict")
    def predict(self, pairs: Data, **options: Unpack[keywords.Predict]) -> Table:
        """Give each pair of a user and an item its `rating`, or a ranking model's `score`."""
        return self._answer("predict", pairs, options)

    @runs("evaluate")
    def evaluate(self, test: Data, **options: Unpack[keywords.Evaluate]) -> Report:
        """Measure the model on rows that it has not learnt from.

        >>> model.evaluate(next_week, k=10).metrics
        """
        return Report(call("evaluate", [self._native, test], options).facts, self._style.library)

    @runs("update")
    def update(self, data: Data | None = None, **options: Unpack[keywords.Update]) -> Model:
        """A new model that has also learnt from these rows, or lacks some users.

        >>> model = model.update(today)
        """
        done = call("update", [self._native] if data is None else [self._native, data], options)
        assert done.model is not None
        return Model(done.model, self._style, Report(done.facts, self._style.library))

    def vectors(
        self, of: Literal["items", "users"] = "items", *, with_bias: bool = False
    ) -> Embedding:
        """The embeddings with their ids, as `gnn export` writes them.

        `with_bias` adds a last column, so that an inner product is the model's score.
        """
        if of not in ("items", "users"):
            raise SettingError(f"`of` is 'items' or 'users', not {of!r}")
        vectors = self._native.vectors(of == "users", with_bias)
        return embedding(vectors, self._style.types.get(of.removesuffix("s")))

    def info(self) -> Report:
        """What it holds: its kind, its settings, and its numbers of users and items."""
        return Report(call("info", [self._native], {}).facts, self._style.library)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `gnn.load`, `gnn serve` and the other commands read."""
        self._native.save(path)

    def _answer(self, command: str, data: Data, options: Mapping[str, Any]) -> Table:
        """The rows for a table of pairs or histories, in that table's style."""
        import pyarrow as pa

        name = "pairs" if command == "predict" else "histories"
        data, own = prepare(name, data)
        style = Style(own.library or self._style.library, self._style.types)
        is_table = isinstance(data, pa.Table)
        if is_table and len(data) == 0:
            value = "rating" if self.info()["scale"] else "score"
            of_lists = ("user", "rank", "item", "score", "source")
            columns = ("user", "item", value, "unknown") if name == "pairs" else of_lists
            return style.table(dict.fromkeys(columns, ()))

        # The engine has to give its notes, so only the printer is told to be quiet.
        printer, given = Printer(bool(options.get("quiet"))), {**options, "quiet": None}
        if name == "pairs":
            rows = call(command, [self._native, data], given, printer).rows
        else:
            rows = call(command, [self._native], {**given, name: data}, printer).rows
        types = id_types(data, options, noted_roles(data, printer.notes) if is_table else None)
        # The lists have other items than those of the table, so there the model knows best.
        types |= {"item": self._style.types.get("item") or types.get("item")}
        return style.with_types(**types).table(rows)

    def __repr__(self) -> str:
        facts = self.info()
        return f"<gnn.Model {facts['model']}: {facts['users']:,} users, {facts['items']:,} items>"

    def __reduce__(self) -> tuple[Any, ...]:
        from tempfile import TemporaryDirectory

        with TemporaryDirectory() as folder:
            path = Path(folder, "model.gnn")
            self.save(path)
            return _unpickle, (path.read_bytes(), self._style, self.report)


def _unpickle(file: bytes, style: Style, report: Report | None) -> Model:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        path = Path(folder, "model.gnn")
        path.write_bytes(file)
        return Model(_native.Model.load(path), style, report)


def _asked_in(style: Style, role: str, ids: list[Any]) -> Style:
    """A model from a file does not know its ids' type, so the question's serves."""
    if role in style.types or not ids:
        return style
    return style.with_types(**{role: _ids.type_of(_tables.column(ids))})


def load(
    path: str | os.PathLike[str],
    *,
    tables: Literal["pandas", "polars", "pyarrow"] | None = None,
    user_type: type | None = None,
    item_type: type | None = None,
) -> Model:
    """Open a model that `Model.save` or `gnn train --out` wrote.

    The file holds ids as text, and does not say which library they came from.

    Parameters
    ----------
    tables
        The library whose tables its answers are (default: pandas if it is installed, else Arrow)
    user_type, item_type
        The type of the ids in those, such as `int`, `numpy.int32` or `uuid.UUID` (default: text)
    """
    if tables not in (*LIBRARIES, None):
        raise SettingError(f"`tables` is one of {', '.join(LIBRARIES)}, not {tables!r}")
    given = {"user": user_type, "item": item_type}
    types = {role: _id_type(role, kind) for role, kind in given.items() if kind is not None}
    return Model(_native.Model.load(path), Style(tables, types))


def _id_type(role: str, kind: Any) -> Any:
    from uuid import UUID

    import pyarrow as pa

    try:
        return pa.uuid() if kind is UUID else pa.from_numpy_dtype(kind)
    except (pa.ArrowException, TypeError) as cause:
        raise SettingError(
            f"`{role}_type` is int, float, str, bytes, uuid.UUID or a type of NumPy, not {kind!r}"
        ) from cause
