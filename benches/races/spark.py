"""Races gnn.spark on Gowalla against one machine and against MLlib, on two worker processes.

    pip install '.[spark]'
    GNN_DATA=DIR python -m benches.races.spark [--only PART...]

Exits with status 1 if a target is missed.
"""

import time
from statistics import median

import gnn
import gnn.spark
import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.ml.recommendation import ALS, ALSModel
from pyspark.sql import DataFrame

from benches.common.harness import argument_parser, data_file, exit_with, progress
from benches.common.spark import standalone
from benches.common.tables import processor, verdict
from benches.peers.whole_jobs import read_lists, recall

# MLlib has equal quality at this share of ours.
EQUAL = 0.99
PARTS = ("als", "lightgcn", "mllib")


def mllib(
    frame: DataFrame, settings: dict[str, float], sweeps: int, rows_per_id: float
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


def against_mllib(
    frame: DataFrame, train: pd.DataFrame, test: pd.DataFrame, dim: int, sweeps: list[int]
) -> bool:
    """Gives MLlib more and more sweeps, until it has our quality."""
    # Each side first runs once on a few rows, which starts the workers and warms up the JVMs.
    few, rows_per_id = frame.where("user < 200"), 2 * len(train) / int(train.nunique().sum())
    gnn.spark.train(few, model="als", sweeps=2, quiet=True)
    trained = gnn.spark.train(frame, model="als", dim=dim, quiet=True)
    report, ours = trained.model.report, recall(gnn.spark.recommend(trained, k=20).toPandas(), test)
    print(f"als {report.settings}: {report.seconds:.1f} s; Recall@20 {ours:.4f}", flush=True)
    mllib(few, report.settings, 1, rows_per_id)
    for count in sweeps:
        started = time.perf_counter()
        factors = mllib(frame, report.settings, count, rows_per_id)
        ratio = (seconds := time.perf_counter() - started) / report.seconds
        print(f"MLlib, {count} sweeps: {seconds:.1f} s, {ratio:.1f}x", end="; ", flush=True)
        theirs = recall(lists_of(factors, train), test)
        print(f"Recall@20 {theirs:.4f}", flush=True)
        if theirs >= EQUAL * ours:
            break
    print(f"3 times as fast as MLlib: {verdict(ratio >= 3)}")
    return bool(ratio >= 3)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--dim", type=int, default=64, metavar="N", help="in the race with MLlib")
    parser.add_argument("--peer-sweeps", type=int, nargs="+", default=[3, 4, 5, 8], metavar="N")
    args, met = parser.parse_args(), []
    train, test = (read_lists(data_file("gowalla", name)) for name in ("train.txt", "test.txt"))
    with standalone(memory="2g") as cluster:
        frame = cluster.session.createDataFrame(pa.table(train)).cache()
        frame.count()
        for part in args.only:
            progress(part)
            if part == "mllib":
                met.append(against_mllib(frame, train, test, args.dim, args.peer_sweeps))
            else:
                met.append(against_one_machine(frame, train, test, part))
    print(f"{processor()}.")
    return int(not all(met))


if __name__ == "__main__":
    exit_with(main)
