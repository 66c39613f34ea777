"""Races gnn.spark on Gowalla against one machine and against MLlib, on two worker processes.

    pip install '.[spark]'
    GNN_DATA=DIR python -m benches.races.spark [--only PART...]

Install OpenBLAS first, which MLlib then uses. Exits with status 1 if a target is missed.
"""

import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import gnn
import gnn.spark
import numpy as np
import pandas as pd
from pyspark.ml.recommendation import ALS, ALSModel
from pyspark.sql import DataFrame

from benches.common.harness import BenchError, argument_parser, data_file, exit_with, progress
from benches.common.spark import standalone
from benches.common.tables import processor, verdict
from benches.peers.whole_jobs import read_lists, recall

# This share of the recall of our defaults counts as equal quality.
EQUAL = 0.99
MOST_SWEEPS = 10
# What our penalty is divided by for MLlib, whose own is weighted in another way.
WEAKER = (0.5, 1, 3)
PARTS = ("als", "lightgcn", "mllib")


class Fit(NamedTuple):
    recall: float
    run: Callable[[], Any]


def mllib(
    frame: DataFrame, settings: dict[str, float], rows_per_id: float, sweeps: int
) -> ALSModel:
    # Its confidence is 1 + alpha, and it multiplies the penalty by a user's or item's rows.
    als = ALS(implicitPrefs=True, rank=settings["dim"], maxIter=sweeps, seed=1, numUserBlocks=2)
    als.setParams(alpha=settings["confidence"] - 1, regParam=settings["l2"] / rows_per_id)
    return als.setNumItemBlocks(2).fit(frame.selectExpr("*", "1.0 AS rating"))


def lists_of(factors: ALSModel, train: pd.DataFrame) -> pd.DataFrame:
    """The top 20 unseen items under MLlib's factors."""
    users, items = (
        side.toPandas().sort_values("id") for side in (factors.userFactors, factors.itemFactors)
    )
    table, seen = np.stack(items["features"]), train.groupby("user")["item"].unique()
    best = []
    for first in range(0, len(users), 1000):
        block = users[first : first + 1000]
        for user, scores in zip(block["id"], np.stack(block["features"]) @ table.T, strict=True):
            scores[np.searchsorted(items["id"].to_numpy(), seen[user])] = -np.inf
            best.append(np.argpartition(scores, -20)[-20:])
    found = items["id"].to_numpy()[np.concatenate(best)]
    return pd.DataFrame({"user": users["id"].to_numpy().repeat(20), "item": found})


def against_one_machine(
    frame: DataFrame, train: pd.DataFrame, test: pd.DataFrame, name: str
) -> bool:
    trained = gnn.spark.train(frame, model=name, quiet=True)
    report, ours = trained.model.report, recall(gnn.spark.recommend(trained, k=20).toPandas(), test)
    by_history = trained.model.evaluate(test, histories=train, quiet=True).metrics["recall@20"]
    alone = gnn.train(train, model=name, test=test, quiet=True).report
    share = ours / alone.metrics["recall@20"]
    out, back = (max(each[key] for each in report.rounds) for key in ("task_bytes", "answer_bytes"))
    seconds = median(each["seconds"] for each in report.rounds)
    print(
        f"{name}: {report.seconds:.1f} s; Recall@20 {ours:.4f}, by history {by_history:.4f}\n"
        f"  {len(report.rounds)} rounds of {seconds:.2f} s, {out:,} bytes out and {back:,} back\n"
        f"  one machine: {alone.seconds['train']:.1f} s; {alone.metrics['recall@20']:.4f}\n"
        f"  {share:.1%} of that: {verdict(share >= 0.98)}",
        flush=True,
    )
    return bool(share >= 0.98)


def against_mllib(frame: DataFrame, train: pd.DataFrame, test: pd.DataFrame, dim: int) -> bool:
    """Times each side with the fewest sweeps that reach the quality of our defaults."""
    default = gnn.spark.train(frame, model="als", dim=dim, quiet=True)
    settings, rows_per_id = default.model.report.settings, 2 * len(train) / train.nunique().sum()
    wanted = EQUAL * recall(gnn.spark.recommend(default, k=20).toPandas(), test)

    def ours(sweeps: int) -> Fit:
        fit = partial(gnn.spark.train, frame, model="als", dim=dim, sweeps=sweeps, quiet=True)
        return Fit(recall(gnn.spark.recommend(fit(), k=20).toPandas(), test), fit)

    def theirs(sweeps: int) -> Fit:
        # The peer gets the best of several penalties, by the test itself.
        fits = [partial(mllib, frame, settings, rows_per_id * each, sweeps) for each in WEAKER]
        tried = (Fit(recall(lists_of(fit(), train), test), fit) for fit in fits)
        return max(tried, key=lambda each: each.recall)

    # The searches also warm up the JVMs.
    sides = [enough("als", ours, wanted), enough("MLlib", theirs, wanted)]
    rounds = [[timeit.timeit(side.run, number=1) for side in sides] for _ in range(5)]
    own, peer = map(median, zip(*rounds, strict=True))
    blas = frame.sparkSession._jvm.dev.ludovic.netlib.blas.BLAS.getInstance().getClass()
    print(f"als {own:.1f} s, MLlib {peer:.1f} s on {blas.getSimpleName()}")
    print(f"{peer / own:.1f} times as fast, at least 3: {verdict(peer >= 3 * own)}")
    return bool(peer >= 3 * own)


def enough(name: str, fit: Callable[[int], Fit], wanted: float) -> Fit:
    for sweeps in range(1, MOST_SWEEPS + 1):
        found = fit(sweeps)
        print(f"{name}, {sweeps} sweeps: Recall@20 {found.recall:.4f}", flush=True)
        if found.recall >= wanted:
            return found
    raise BenchError(f"{name} does not reach a Recall@20 of {wanted:.4f}")


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--dim", type=int, default=64, metavar="N", help="in the race with MLlib")
    args, met = parser.parse_args(), []
    train, test = (read_lists(data_file("gowalla", name)) for name in ("train.txt", "test.txt"))
    with standalone(memory="2g") as cluster, tempfile.TemporaryDirectory() as folder:
        # A frame that is made from a local table would travel with every query.
        train.to_parquet(f"{folder}/train.parquet", index=False)
        frame = cluster.session.read.parquet(f"{folder}/train.parquet").repartition(2).cache()
        frame.count()
        for part in args.only:
            progress(part)
            if part == "mllib":
                met.append(against_mllib(frame, train, test, args.dim))
            else:
                met.append(against_one_machine(frame, train, test, part))
    print(f"{processor()}.")
    return int(not all(met))


if __name__ == "__main__":
    exit_with(main)
