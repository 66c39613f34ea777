"""Races gnn.spark on Gowalla against one machine and against MLlib, on two worker processes.

    pip install '.[spark]'
    GNN_DATA=DIR python -m benches.races.spark [--only MODEL]

Exits with status 1 if a target is missed.
"""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import gnn
import gnn.spark
from pyspark.ml.recommendation import ALS

from benches.common.harness import argument_parser, data_file, exit_with, progress
from benches.common.spark import standalone
from benches.common.tables import processor, verdict
from benches.peers.whole_jobs import read_lists, recall

# MLlib has equal quality at this share of ours.
EQUAL = 0.99


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def mllib(frame: Any, settings: dict[str, float], sweeps: int, rows_per_id: float) -> Any:
    # Its confidence is 1 + alpha, and it multiplies the penalty by a user's or item's rows.
    als = ALS(implicitPrefs=True, rank=settings["dim"], maxIter=sweeps, seed=1, numUserBlocks=2)
    als.setParams(alpha=settings["confidence"] - 1, regParam=settings["l2"] / rows_per_id)
    return als.setNumItemBlocks(2).fit(frame.selectExpr("*", "1.0 AS rating"))


def lists_of(factors: Any, train: Any) -> Any:
    """The top 20 unseen items under MLlib's factors."""
    import numpy as np
    import pandas as pd

    users, items = (side.toPandas().sort_values("id") for side in (factors.userFactors, factors.itemFactors))
    table, seen = np.stack(items["features"]), train.groupby("user")["item"].unique()
    best = []
    for first in range(0, len(users), 1000):
        block = users[first : first + 1000]
        for user, scores in zip(block["id"], np.stack(block["features"]) @ table.T, strict=True):
            scores[np.searchsorted(items["id"].to_numpy(), seen[user])] = -np.inf
            best.append(np.argpartition(scores, -20)[-20:])
    found = items["id"].to_numpy()[np.concatenate(best)]
    return pd.DataFrame({"user": users["id"].to_numpy().repeat(20), "item": found})


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=("als", "lightgcn"), default=("als", "lightgcn"))
    parser.add_argument("--peer-sweeps", type=int, nargs="+", default=(3, 5, 8, 15), metavar="N")
    args, all_met = parser.parse_args(), True
    train, test = (read_lists(data_file("gowalla", name)) for name in ("train.txt", "test.txt"))
    with standalone(memory="2g") as cluster:
        frame = cluster.session.createDataFrame(train).cache()
        # Each side first runs once on a few rows, which starts the workers and warms up the JVMs.
        frame.count()
        gnn.spark.train(frame.limit(20_000), model="als", sweeps=2, quiet=True)
        for name in args.only:
            progress(name)
            trained = gnn.spark.train(frame, model=name, quiet=True)
            report = trained.model.report
            lists, listing = timed(gnn.spark.recommend(trained, k=20).toPandas)
            ours = recall(lists, test)
            by_history = trained.model.evaluate(test, histories=train, quiet=True).metrics["recall@20"]
            alone = gnn.train(train, model=name, test=test, quiet=True).report
            share = ours / alone.metrics["recall@20"]
            all_met &= share >= 0.98
            sizes = [max(each[key] for each in report.rounds) for key in ("task_bytes", "answer_bytes")]
            print(
                f"{name} {report.settings}: {report.seconds:.1f} s, lists {listing:.1f} s; Recall@20 "
                f"{ours:.4f}, {share:.1%} of one machine's {alone.metrics['recall@20']:.4f} in "
                f"{alone.seconds['train']:.1f} s, {verdict(share >= 0.98)}; by history {by_history:.4f}; "
                f"{len(report.rounds)} rounds of {median(each['seconds'] for each in report.rounds):.2f} s, "
                f"with {sizes[0] / 1e6:.1f} MB out and {sizes[1] / 1e6:.1f} MB back",
                flush=True,
            )
            if name == "als":
                all_met &= race_mllib(frame, train, test, report, ours, args.peer_sweeps)
    print(f"{processor()}.")
    return int(not all_met)


def race_mllib(frame: Any, train: Any, test: Any, report: Any, ours: float, sweeps: list[int]) -> bool:
    """Gives MLlib more and more sweeps, until it has our quality."""
    rows_per_id = 2 * len(train) / int(train.nunique().sum())
    mllib(frame.limit(20_000), report.settings, 2, rows_per_id)
    for count in sweeps:
        started = time.perf_counter()
        factors = mllib(frame, report.settings, count, rows_per_id)
        seconds = time.perf_counter() - started
        theirs, ratio = recall(lists_of(factors, train), test), seconds / report.seconds
        print(f"MLlib, {count} sweeps: {seconds:.1f} s, {ratio:.1f}x; Recall@20 {theirs:.4f}", flush=True)
        if theirs >= EQUAL * ours:
            break
    print(f"3 times as fast as MLlib: {verdict(ratio >= 3)}")
    return bool(ratio >= 3)


if __name__ == "__main__":
    exit_with(main)
