"""Lists and walks in partitions. Each partition runs the command of one machine on its share."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, types
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from gnn import _edges, _ids, _native, graphs
from gnn._style import Style
from gnn.errors import DataError, DataWarning, SettingError
from gnn.model import Model
from gnn.spark import _frames
from gnn.spark._rounds import Part
from gnn.spark._training import Trained


def recommend(
    model: Model | Trained,
    users: DataFrame | None = None,
    *,
    histories: DataFrame | None = None,
    partitions: int | None = None,
    **options: Any,
) -> DataFrame:
    """List the best items, as `Model.recommend` does with the same keywords.

    Parameters
    ----------
    model
        Any model, which every worker gets. Or the result of `gnn.spark.train`, whose users get
        their lists where they are.
    users
        A frame whose one column has users that the model knows (default: all of them)
    histories
        Or else a frame of interactions, whose users are all taken as new
    partitions
        How many parts the users are divided into (default: one for each core)
    """
    _frames.check_partitions(partitions)
    given = _for_workers(options)
    if isinstance(model, Trained):
        if users is not None:
            raise SettingError("a training's users all get lists; join those with `users`")
        if histories is None:
            if partitions is not None or "history" in given:
                raise SettingError("a training's users get their lists in their own partitions")
            return _of_trained(model, given)
        model = model.model
    model = Model(model._native, Style("pyarrow", model._style.types))
    if histories is not None:
        if users is not None:
            raise SettingError("give `users` or `histories`, and not both")
        _frames.require_frame("histories", histories)
        sample = _frames.sample(histories)
        roles = _frames.history_roles(model, sample, given)
        if "rating" in roles:
            _frames.require_settled_scale(model, sample, roles["rating"], given)
        user = _frames.ids(histories, roles["user"])
        frame = histories.where(user.isNotNull())
        example = model.recommend(histories=_frames.sample(frame), **given)
    else:
        frame = _all_users(model) if users is None else users
        _frames.require_frame("users", frame)
        if len(frame.columns) != 1:
            raise DataError(f"`users` needs one column, and has {len(frame.columns)}")
        user = _frames.ids(frame, frame.columns[0])
        frame, kind = frame.where(user.isNotNull()), to_arrow_schema(frame.schema)[0].type
        # A user who gets the fallback may have an id that the model's type has no room for.
        if not pa.types.is_binary(kind):
            model = Model(model._native, model._style.with_types(user=kind))
        with warnings.catch_warnings():
            # Spark picks any row, so a count of its unknown users would be chance.
            warnings.filterwarnings("ignore", "`fallback` has served", DataWarning)
            example = model.recommend(frame.limit(1).toArrow()[0], **given)

    context, by_history = frame.sparkSession.sparkContext, histories is not None
    shared, schema = context.broadcast((model, given)), _schema(example)

    def lists(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model, given = shared.value
        given = {"threads": _frames.threads(), **given}
        if not by_history:
            for batch in batches:
                yield from _batches(model.recommend(batch[0], **given), schema)
        elif held := list(batches):
            table = pa.Table.from_batches(held)
            yield from _batches(model.recommend(histories=table, **given), schema)

    return frame.repartition(partitions or context.defaultParallelism, user).mapInArrow(
        lists, schema
    )


def _of_trained(trained: Trained, given: dict[str, Any]) -> DataFrame:
    spark, style = trained.users.sparkSession, Style("pyarrow", trained.model._style.types)
    model = Model(trained.model._native, style)
    # A list for a history shows the columns, and a wrong keyword before any worker starts.
    example = _schema(model.recommend(history=model.vectors().ids[:1], **given))
    schema = types.StructType([trained.users.schema["user"], *example[1:]])
    shared = spark.sparkContext.broadcast((model, given))

    def in_pieces(part: Part) -> Iterator[tuple[bytes]]:
        (model, given), ids = shared.value, _frames.from_bytes(part.ids)
        native = _native.with_users(model._native, part.rows, _ids.texts(ids), part.state)
        own = Model(native, style.with_types(user=_ids.type_of(ids)))
        lists = own.recommend(**{"threads": _frames.threads(), **given})
        return ((_frames.to_bytes(batch.to_struct_array()),) for batch in _batches(lists, schema))

    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for piece in (piece for batch in batches for piece in batch[0].to_pylist()):
            yield pa.RecordBatch.from_struct_array(_frames.from_bytes(piece))

    pieces = spark.createDataFrame(trained._parts.flatMap(in_pieces), "piece binary")
    return pieces.mapInArrow(unpack, schema)


def walk(edges: Any, *, partitions: int | None = None, **options: Any) -> DataFrame:
    """Make the random walks of `gnn.walk`, with the same keywords.

    Every worker gets the whole graph, and makes its share of the walks. `edges` is a Spark data
    frame, or any graph that `gnn.walk` takes in memory. Nodes are numbered in the order of the
    rows, so the same walks need the same order.
    """
    _frames.check_partitions(partitions)
    spark = edges.sparkSession if isinstance(edges, DataFrame) else SparkSession.active()
    table, given, _, _ = _edges.read(_collected(edges), _for_workers(options))
    if not isinstance(table, pa.Table):
        raise TypeError("`edges` takes a table or a graph; have Spark read the file")
    # The last of very many parts is a single walk.
    schema = _schema(graphs.walk(table, part=f"{1 << 31}/{1 << 31}", **given))
    count = partitions or spark.sparkContext.defaultParallelism
    shared = spark.sparkContext.broadcast((table, given))

    def walks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        table, given = shared.value
        given = {"threads": _frames.threads(), **given}
        for number in (number for batch in batches for number in batch[0].to_pylist()):
            yield from _batches(graphs.walk(table, part=f"{number + 1}/{count}", **given), schema)

    return spark.range(count, numPartitions=count).mapInArrow(walks, schema)


def _all_users(model: Model) -> DataFrame:
    ids = Style().with_types(id=model._style.types.get("user")).typed(model._native.users())
    if len(ids) == 0:
        raise SettingError("this model keeps no users; pass their interactions as `histories`")
    return SparkSession.active().createDataFrame(ids.cast(to_arrow_schema(_schema(ids))))


def _for_workers(options: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: _collected(value) for name, value in options.items() if value is not None}
    if "out" in given:
        raise SettingError("`out` does not go with Spark; write the data frame that you get")
    if "part" in given:
        raise SettingError("`part` does not go with Spark, which divides the work itself")
    return {"quiet": True} | given


def _collected(value: Any) -> Any:
    return value.toArrow() if isinstance(value, DataFrame) else value


def _schema(table: pa.Table) -> Any:
    """Spark's schema for such tables."""
    return from_arrow_schema(
        pa.schema([(field.name, _plain(field.type)) for field in table.schema])
    )


def _plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    if pa.types.is_list(kind):
        return pa.list_(_plain(kind.value_type))
    if pa.types.is_unsigned_integer(kind):
        return pa.int64()
    return pa.string() if pa.types.is_large_string(kind) or pa.types.is_string_view(kind) else kind


def _batches(table: pa.Table, schema: Any) -> Iterator[pa.RecordBatch]:
    if len(table) > 0:
        yield from table.cast(to_arrow_schema(schema)).to_batches(1 << 16)
