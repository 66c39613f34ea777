"""Races approximate search against exact search and Faiss, among a million trained vectors.

    pip install -r benches/requirements.txt
    python -m benches.races.search [--keep MODEL]

The data is synthetic. Exits with status 1 if a target is missed.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benches.common.harness import argument_parser, exit_with, program, progress, run
from benches.common.tables import Row, duration, processor, race_table, speed_row

SHOP = "--users 200000 --items 1000000 --interactions 6000000"
TRAINING = "--dim 64 --epochs 8 --shares 99.9,0,0.1 --no-newest --keep-tested"
LEAST_RECALL = 0.95


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--keep", type=Path, metavar="MODEL", help="train only if this is missing")
    args = parser.parse_args()
    gnn = program(args.bin_dir, "gnn")
    with TemporaryDirectory() as folder:
        rows, indexed = Path(folder, "rows.csv"), Path(folder, "indexed.gnn")
        model = args.keep or Path(folder, "model.gnn")
        if not model.exists():
            progress("training")
            run([gnn, "datasets", "generate", *SHOP.split(), "--out", rows, "--quiet"])
            run([gnn, "train", rows, *TRAINING.split(), "--every-row", "--out", model, "--quiet"])
        built = run([gnn, "update", model, "--approximate", "--out", indexed])
        size = indexed.stat().st_size - model.stat().st_size
        ours = run([program(args.bin_dir, "gnn-race"), "search", indexed]).report()
        faiss = run([sys.executable, "-m", "benches.peers.faiss_search", model]).report()
    exact, found, recall = ours["exact"], ours["approximate"], ours["recall"]
    table = [
        speed_row("one query", found["one"], "exact, in gnn", exact["one"], 10),
        *(
            speed_row("", found["one"], f"Faiss {name}", peer["one"], 1)
            for name, peer in faiss.items()
        ),
        speed_row("each of 1,000 at once", found["in_bulk"], "exact, in gnn", exact["in_bulk"], 3),
        *(
            speed_row("", found["in_bulk"], f"Faiss {name}", peer["in_bulk"], 1)
            for name, peer in faiss.items()
        ),
        Row("recall", f"{recall:.3f}", target=f"≥ {LEAST_RECALL}", met=recall >= LEAST_RECALL),
        Row("building the index", f"{duration(built.seconds)}, {size / 1e6:.0f} MB"),
    ]
    print(f"{race_table(table)}\n\n{processor()}.")
    return int(any(row.met is False for row in table))


if __name__ == "__main__":
    exit_with(main)
