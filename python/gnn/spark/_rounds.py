"""Runs the rounds of a training: a broadcast, an answer from each partition, and their sum."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import Any, NamedTuple
from zipimport import zipimporter

import numpy as np
from pyspark import StorageLevel

from gnn import _native
from gnn._progress import Printer
from gnn.spark._frames import threads

# Answers that take more than this together are summed by the workers, each a slice.
DRIVER_BYTES = 128 << 20
# A checkpoint comes after so many updates of the state. Spark keeps the tasks since the last one.
CHECKPOINT_UPDATES = 10


class Part(NamedTuple):
    """Some users with all their interactions."""

    ids: bytes  # the users' ids, as an Arrow stream
    rows: bytes
    state: bytes = b""
    answer: bytes = b""  # to the task that made the state

    def after(self, task: bytes) -> Part:
        _forget_archives()
        answer, state = _native.run_task(self.rows, task, self.state, threads())
        return Part(self.ids, self.rows, state, answer)


def _forget_archives() -> None:
    """Before each task PySpark has every cached importer of a zip file read its index again.

    That takes as long as a small round's work. Python makes the importers anew if it needs them.
    """
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimporter):
            del sys.path_importer_cache[path]


class Rounds:
    """The engine calls this for each round. `parts` is a cached RDD of at most a `Part` each."""

    def __init__(self, parts: Any, printer: Printer, expected: int) -> None:
        self._first, self._printer, self._expected = parts, printer, expected
        self.parts = parts
        # Spark computes a lost part again from the first ones or a checkpoint, and these tasks.
        self._checkpoint: str | None = None
        self._tasks: list[Any] = []
        self.log: list[dict[str, float]] = []

    def __call__(self, task: bytes, effect: str, size: int) -> bytes:
        """`size` is about the bytes of a partition's answer."""
        started, shared = perf_counter(), self.parts.context.broadcast(task)
        if effect == "reads":
            total = _sum(self.parts.map(lambda part: part.after(shared.value).answer), size)
            shared.destroy()
        else:
            total = self._advance(shared, effect == "replaces", size)
        seconds = perf_counter() - started
        self.log.append({"task_bytes": len(task), "answer_bytes": len(total), "seconds": seconds})
        self._printer.progress("training", min(len(self.log) / self._expected, 1))
        return total

    def _advance(self, task: Any, starts_over: bool, size: int) -> bytes:
        if starts_over:
            self._forget()
        old = self._first if starts_over else self.parts
        new = old.map(lambda part: part.after(task.value)).persist(StorageLevel.MEMORY_AND_DISK)
        is_due = len(self._tasks) >= CHECKPOINT_UPDATES
        if is_due:
            new.checkpoint()
        total = _sum(new.map(lambda part: part.answer), size)
        if is_due:
            self._forget()
            self._checkpoint = new.getCheckpointFile()
        elif old is not self._first:
            old.unpersist()
        self.parts = new
        self._tasks.append(task)
        return total

    def _forget(self) -> None:
        """Drops the current parts, and all that could restore them."""
        if self.parts is not self._first:
            self.parts.unpersist()
        for task in self._tasks:
            task.destroy()
        if self._checkpoint:
            _delete(self.parts.context, self._checkpoint)
        self._checkpoint, self._tasks = None, []

    def abandon(self) -> None:
        self._forget()
        self._first.unpersist()


def _delete(context: Any, checkpoint: str) -> None:
    # PySpark has no public way to a file system of Hadoop's.
    path = context._jvm.org.apache.hadoop.fs.Path(checkpoint)
    path.getFileSystem(context._jsc.hadoopConfiguration()).delete(path, True)


def _sum(answers: Any, size: int) -> bytes:
    """Adds in the order of the partitions, so that the bits depend on no timing and no failure."""
    count = answers.getNumPartitions()
    if count * size <= DRIVER_BYTES:
        return _add(answers.collect())

    def cut(number: int, own: Iterable[bytes]) -> Iterator[tuple[int, tuple[int, bytes]]]:
        for answer in own:
            for at, piece in enumerate(np.array_split(np.frombuffer(answer, np.float32), count)):
                yield at, (number, piece.tobytes())

    def add(pieces: Iterable[tuple[int, tuple[int, bytes]]]) -> list[bytes]:
        return [_add([piece for _, (_, piece) in sorted(pieces)])]

    pieces = answers.mapPartitionsWithIndex(cut).partitionBy(count, lambda at: at)
    return b"".join(pieces.mapPartitions(add).collect())


def _add(terms: list[bytes]) -> bytes:
    total = np.frombuffer(terms[0], np.float32).copy()
    for term in terms[1:]:
        total += np.frombuffer(term, np.float32)
    return bytes(total.data)
