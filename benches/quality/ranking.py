"""Trains with default settings on the public sets and prints their quality as Markdown.

    GNN_DATA=DIR python -m benches.quality.ranking

Exits with status 1 if LightGCN misses a floor. Needs only Python's standard library.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from benches.common.harness import (
    AS_PAPERS,
    Command,
    argument_parser,
    data_file,
    exit_with,
    program,
    progress,
    run,
)
from benches.common.tables import markdown, processor, verdict

MODELS = ("lightgcn", "mf", "popular")
# LightGCN's Recall@20 must be at least these multiples of the baselines'.
MARGINS = {"popular": 1.2, "mf": 1.0}

BPR_FLAGS = "--loss bpr --layers 3 --dim 64 --batch 2048 --lr 0.001 --epochs 20"
# The published learning curve passes about 0.12 at that epoch.
BPR_RECALL = (0.11, 0.135)
BACKEND_SLACK = 0.005


@dataclass(frozen=True)
class Dataset:
    """How to read a set, and LightGCN's floors on it."""

    train: str
    flags: tuple[str, ...] = ()
    valid: str | None = None
    test: str | None = None
    models: tuple[str, ...] = MODELS
    least_recall: float | None = None
    least_ndcg: float | None = None
    must_beat_baselines: bool = False


DATASETS = {
    "gowalla": Dataset(
        "train.txt",
        ("--lists",),
        test="test.txt",
        models=("lightgcn", "popular"),  # mf would add minutes, and no floor here needs it
        least_recall=0.183,
        least_ndcg=0.155,
    ),
    "lastfm-lightgcn": Dataset("data1.txt", test="test1.txt", least_recall=0.275),
    "ml-1m-implicit": Dataset(
        "train.txt", ("--lists",), valid="valid.txt", test="test.txt", must_beat_baselines=True
    ),
    "ml-latest-small": Dataset("ratings.csv", ("--split", "random"), must_beat_baselines=True),
}


@dataclass(frozen=True)
class Score:
    """Quality on the test rows, and the wall time of the whole process."""

    recall: float
    ndcg: float
    seconds: float


@dataclass(frozen=True)
class Check:
    """One floor; `met` is None if a model that it needs was left out."""

    dataset: str
    floor: str
    met: bool | None


Scores = dict[tuple[str, str], Score]


def file_flags(name: str, dataset: Dataset) -> Command:
    flags: list[str | Path] = [data_file(name, dataset.train), *dataset.flags]
    for flag, file in (("--valid", dataset.valid), ("--test", dataset.test)):
        if file:
            flags += [flag, data_file(name, file)]
    return [*flags, *AS_PAPERS, "--json", "--quiet"]


def train_command(gnn: Path, name: str) -> Command:
    return [gnn, "train", *file_flags(name, DATASETS[name]), "--no-newest"]


def measure(label: str, command: Command) -> Score:
    finished = run(command)
    metrics = finished.report()["metrics"]
    score = Score(metrics["recall@20"], metrics["ndcg@20"], finished.seconds)
    progress(f"{label}: Recall@20 {score.recall:.4f} in {score.seconds:.1f} s")
    return score


def floors(name: str, by_model: Mapping[str, Score]) -> Iterator[Check]:
    dataset, ours = DATASETS[name], by_model.get("lightgcn")
    if (recall := dataset.least_recall) is not None:
        yield Check(name, f"Recall@20 ≥ {recall}", ours.recall >= recall if ours else None)
    if (ndcg := dataset.least_ndcg) is not None:
        yield Check(name, f"NDCG@20 ≥ {ndcg}", ours.ndcg >= ndcg if ours else None)
    if dataset.must_beat_baselines:
        for model, margin in MARGINS.items():
            theirs = by_model.get(model)
            met = ours.recall >= margin * theirs.recall if ours and theirs else None
            yield Check(name, f"Recall@20 ≥ {margin} x {model}", met)


def defaults(gnn: Path, names: list[str], models: list[str] | None) -> tuple[Scores, list[Check]]:
    # Finding every file first keeps a missing one from ending a long run.
    commands = {name: train_command(gnn, name) for name in names}
    scores: Scores = {}
    checks: list[Check] = []
    for name, command in commands.items():
        by_model = {
            model: measure(f"{name}, {model}", [*command, "--model", model])
            for model in models or DATASETS[name].models
        }
        scores |= {(name, model): score for model, score in by_model.items()}
        checks += floors(name, by_model)
    return scores, checks


def bpr_curve(gnn: Path) -> tuple[Scores, list[Check]]:
    score = measure("gowalla, BPR", [*train_command(gnn, "gowalla"), *BPR_FLAGS.split()])
    low, high = BPR_RECALL
    check = Check("gowalla", f"{low} ≤ Recall@20 ≤ {high}", low <= score.recall <= high)
    return {("gowalla", f"lightgcn `{BPR_FLAGS}`"): score}, [check]


def across_backends(gnn: Path, backends: list[str]) -> tuple[Scores, list[Check]]:
    name = "lastfm-lightgcn"
    scores = {
        (name, f"lightgcn on {backend}"): measure(
            backend, [*train_command(gnn, name), "--backend", backend]
        )
        for backend in backends
    }
    recalls = [score.recall for score in scores.values()]
    agree = max(recalls) - min(recalls) <= BACKEND_SLACK
    return scores, [Check(name, f"Recall@20 within {BACKEND_SLACK} on every backend", agree)]


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=DATASETS, metavar="NAME", help="sets, among %(choices)s"
    )
    parser.add_argument(
        "--model",
        nargs="+",
        action="extend",
        choices=MODELS,
        metavar="NAME",
        help="models, among %(choices)s (default: all, but no mf on gowalla)",
    )
    parser.add_argument(
        "--bpr-curve",
        action="store_true",
        help="instead, check 20 epochs of BPR on gowalla against the published learning curve",
    )
    parser.add_argument(
        "--backends", nargs="+", metavar="NAME", help="instead, compare these on Last.fm"
    )
    args = parser.parse_args()
    if sum(map(bool, (args.bpr_curve, args.backends, args.only or args.model))) > 1:
        parser.error("--bpr-curve and --backends each stand alone")

    gnn = program(args.bin_dir, "gnn")
    if args.bpr_curve:
        scores, checks = bpr_curve(gnn)
    elif args.backends:
        scores, checks = across_backends(gnn, args.backends)
    else:
        scores, checks = defaults(gnn, args.only or list(DATASETS), args.model)

    figures = [
        (*key, f"{score.recall:.4f}", f"{score.ndcg:.4f}", f"{score.seconds:.1f}")
        for key, score in scores.items()
    ]
    results = [(check.dataset, check.floor, verdict(check.met) or "not run") for check in checks]
    print(markdown(("Data", "Model", "Recall@20", "NDCG@20", "Seconds"), figures), end="\n\n")
    print(markdown(("Data", "Target for lightgcn", "Result"), results), end="\n\n")
    print(f"{processor()}. Seconds run from process start to exit.")
    return int(any(check.met is False for check in checks))


if __name__ == "__main__":
    exit_with(main)
