"""Divides the users among partitions, and has the engine train on those."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from numbers import Integral
from time import perf_counter
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import StorageLevel, TaskContext
from pyspark.sql import DataFrame, types
from pyspark.sql.pandas.types import to_arrow_schema

from gnn import _ids, _native, _tables
from gnn._progress import Printer
from gnn._style import Style
from gnn.errors import DataError, SettingError
from gnn.model import Model
from gnn.results import Report
from gnn.spark import _frames
from gnn.spark._frames import from_bytes, to_bytes
from gnn.spark._rounds import Part, Rounds

# By default, a partition has at most about so many rows.
PARTITION_ROWS = 5_000_000
# The users' vectors leave a partition in pieces of so many.
PIECE_USERS = 10_000


class Trained:
    """The result of training. `gnn.spark.recommend` takes it, for the lists of all its users."""

    model: Model
    """An ordinary model that has no users, and serves histories."""

    users: DataFrame
    """Each `user` with a `vector`."""

    def __init__(self, model: Model, rounds: Rounds, pairs: DataFrame) -> None:
        self.model, self._rounds, self._parts = model, rounds, rounds.parts
        self.users = _user_vectors(self._parts, model.info()["settings"]["dim"], pairs)

    def unpersist(self) -> None:
        """Frees the partitions and their checkpoint. After that, only `model` can be used."""
        self._rounds.abandon()


def train(
    interactions: DataFrame,
    *,
    model: Literal["lightgcn", "als"] = "lightgcn",
    partitions: int | None = None,
    seed: int = 1,
    user_column: str | None = None,
    item_column: str | None = None,
    every_row: bool = False,
    quiet: bool = False,
    **settings: float,
) -> Trained:
    """Fit a recommender, with no process holding all interactions.

    Every distinct pair of a user and an item is a like, and nothing is held out. The frame must
    give the same rows whenever Spark computes it. lightgcn needs Spark's checkpoint folder.

    Parameters
    ----------
    partitions
        How many parts the users are divided into (default: one for each core, or for each five
        million rows). The result depends on this number, and not on the workers.
    user_column, item_column
        The columns of the ids (default: worked out as by `gnn.train`)
    every_row
        Do not warn that ratings, labels, events, statuses and quantities are ignored
    **settings
        `dim`. For lightgcn `epochs`, `lr`, `temperature`, `popularity` and `train_negatives`.
        For als `sweeps`, `confidence` and `l2`.
    """
    _frames.require_frame("interactions", interactions)
    _frames.check_partitions(partitions)
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 1 << 64):
        raise SettingError("`seed` must be a whole number, and not negative")
    given = {name: value for name, value in settings.items() if value is not None}
    described = json.dumps({"model": model, **given}, default=_tables.to_scalar)
    expected_rounds = _native.check_settings(described)
    started, spark = perf_counter(), interactions.sparkSession
    if model == "lightgcn" and spark.sparkContext.getCheckpointDir() is None:
        raise SettingError(
            "lightgcn keeps its state in Spark's checkpoints; first call "
            "spark.sparkContext.setCheckpointDir with a folder that all workers reach"
        )

    with Printer(quiet) as printer:
        roles = _frames.roles(
            interactions, {"user_column": user_column, "item_column": item_column}
        )
        ignored = [
            name for role, name in roles.items() if role not in ("user", "item", "time", "order")
        ]
        if ignored and not every_row:
            printer.warn(
                f"on Spark every row is a like, whatever its {' or '.join(map(repr, ignored))}; "
                "filter the frame first, and pass `every_row`"
            )
        both = (_frames.ids(interactions, roles[role]).alias(role) for role in ("user", "item"))
        pairs = interactions.select(*both).dropna()
        counts = pairs.groupBy("item").count().toArrow().sort_by("item")
        if len(counts) == 0:
            raise DataError("the data frame has no row with both a user and an item")
        items, rows = counts["item"].combine_chunks(), pc.sum(counts["count"]).as_py()
        count = partitions or max(spark.sparkContext.defaultParallelism, -(-rows // PARTITION_ROWS))
        printer.note(f"{rows:,} rows of {len(items):,} items, in {count} partitions")

        rounds = Rounds(_divide(pairs, items, count), printer, expected_rounds)
        try:
            native = _native.fit(described, int(seed), _ids.texts(items), rounds)
        except BaseException:
            rounds.abandon()
            raise

    user_type = to_arrow_schema(pairs.schema).field("user").type
    trained = Model(native, Style(None, {"user": user_type, "item": _ids.type_of(items)}))
    facts = {"model": model, "settings": trained.info()["settings"], "rows": rows}
    facts |= {"partitions": count, "rounds": rounds.log, "seconds": perf_counter() - started}
    trained.report = Report(facts)
    return Trained(trained, rounds, pairs)


def _divide(pairs: DataFrame, items: pa.Array, count: int) -> Any:
    """An RDD with a `Part` in each partition, which does not depend on the order of the rows."""
    shared = pairs.sparkSession.sparkContext.broadcast(items)

    def pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        held = list(batches)
        if not held:
            return
        table = pa.Table.from_batches(held)
        ids = pc.unique(table["user"]).sort()
        places = pc.index_in(table["user"], ids), pc.index_in(table["item"], shared.value)
        if places[1].null_count > 0:
            raise DataError("the data frame gave other rows the second time; checkpoint it first")
        users, columns = (each.to_numpy().astype(np.uint32).tobytes() for each in places)
        number, shape = TaskContext.get().partitionId(), (len(ids), len(shared.value))
        rows = _native.partition(number, shape, users, columns)
        yield pa.record_batch({"ids": [to_bytes(ids)], "rows": [rows]})

    packed = pairs.repartition(count, "user").mapInArrow(pack, "ids binary, rows binary")
    parts = packed.rdd.map(lambda row: Part(bytes(row.ids), bytes(row.rows)))
    return parts.persist(StorageLevel.MEMORY_AND_DISK)


def _user_vectors(parts: Any, dim: int, pairs: DataFrame) -> DataFrame:
    def in_pieces(part: Part) -> Iterator[tuple[bytes, bytes]]:
        ids = from_bytes(part.ids)
        for first in range(0, len(ids), PIECE_USERS):
            piece = part.state[4 * dim * first : 4 * dim * (first + PIECE_USERS)]
            yield to_bytes(ids[first : first + PIECE_USERS]), piece

    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for piece in (row for batch in batches for row in batch.to_pylist()):
            numbers = np.frombuffer(piece["vectors"], np.float32)
            vectors = pa.ListArray.from_arrays(np.arange(0, len(numbers) + 1, dim), numbers)
            yield pa.record_batch({"user": from_bytes(piece["ids"]), "vector": vectors})

    pieces = pairs.sparkSession.createDataFrame(
        parts.flatMap(in_pieces), "ids binary, vectors binary"
    )
    schema = types.StructType([pairs.schema["user"]])
    return pieces.mapInArrow(unpack, schema.add("vector", types.ArrayType(types.FloatType())))
