"""Tests sasrec and auto on each user's last item, and on every prefix of held-out sessions.

    GNN_DATA=DIR python -m benches.quality.next_item [--only NAME...] [--models NAME...]

Exits with status 1 if a model is below its target. Needs only Python's standard library.
"""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

from benches.common.harness import (
    Command,
    argument_parser,
    data_file,
    exit_with,
    open_text,
    program,
    progress,
    run,
)
from benches.common.tables import duration, markdown, processor, verdict

MODELS = ("sasrec", "auto")
# The least NDCG@10, or for sessions hit rate at 20, of each model.
TARGETS = {
    "ml-1m-sequences": (0.182, 0.195),
    "amazon-beauty": (0.056, 0.065),
    "amazon-beauty-shuffled": (0, 0),
    "amazon-toys": (0.056, 0.070),
    "diginetica": (0, 0.557),
}


def shuffled(rows: Path, folder: Path) -> Path:
    """Within a day, Amazon's rows are in the order of their items' ids, which a model can learn."""
    with open_text(rows) as file:
        header, *lines = file
    random.Random(0).shuffle(lines)
    (folder / "shuffled.csv").write_text("".join([header, *lines]))
    return folder / "shuffled.csv"


def data_of(name: str, folder: Path) -> Command:
    match name:
        case "ml-1m-sequences":
            return [data_file(name, "ml-1m.txt"), "--ordered"]
        case "amazon-beauty":
            return [data_file(name, "events.csv")]
        case "amazon-beauty-shuffled":
            return [shuffled(data_file("amazon-beauty", "events.csv"), folder)]
        case "amazon-toys":
            return [data_file(name, "Toys_and_Games.txt"), "--lists", "--ordered"]
        case _:
            return [data_file(name, "train.txt"), "--lists", "--ordered", "--repeat"]


def measure(gnn: Path, name: str, model: str, folder: Path) -> list[str]:
    progress(f"{name}, {model}")
    call: Command = [
        gnn,
        "train",
        *data_of(name, folder),
        "--model",
        model,
        "--no-newest",
        "--json",
    ]
    call = [*call, "--split", "leave-last", "--quiet"]
    if name == "diginetica":
        saved, test = folder / "model.gnn", data_file(name, "test.txt")
        trained, k = run([*call, "--out", saved]), 20
        tested = run([gnn, "evaluate", saved, test, "--lists", "--every-prefix", "--json", "-q"])
    else:
        trained = tested = run([*call, "--keep-tested", "-k", "10"])
        k = 10
    hit, ndcg = (tested.report()["metrics"][f"{metric}@{k}"] for metric in ("hit", "ndcg"))
    is_met = (hit if name == "diginetica" else ndcg) >= TARGETS[name][MODELS.index(model)]
    cost = f"{duration(trained.seconds)}, {trained.peak_bytes / 1e6:.0f} MB"
    row = [name, f"`{model}`", str(k), f"{hit:.4f}", f"{ndcg:.4f}", cost, verdict(is_met)]
    progress(" ".join(row))
    return row


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=TARGETS, metavar="NAME", help="%(choices)s")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    args = parser.parse_args()
    gnn = program(args.bin_dir, "gnn")
    with TemporaryDirectory() as folder:
        cases = [(name, model) for name in args.only or TARGETS for model in args.models]
        rows = [measure(gnn, name, model, Path(folder)) for name, model in cases]
    header = ("Data", "Model", "k", "Hit rate", "NDCG", "Whole run", "Result")
    print(markdown(header, rows), processor(), sep="\n\n")
    return int(any(verdict(False) in row for row in rows))


if __name__ == "__main__":
    exit_with(main)
