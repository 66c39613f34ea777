"""Races approximate search against exact search, among a million items with trained vectors.

    pip install -r benches/requirements.txt
    python -m benches.races.search [--keep MODEL]

The data is synthetic. Exits with status 1 if a target is missed.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benches.common.harness import argument_parser, exit_with, program, progress, run
from benches.common.tables import Row, duration, processor, race_table, speed_row

ITEMS, DIM = 1_000_000, 64
SHOP = f"--users 200000 --items {ITEMS} --interactions 6000000"
TRAINING = f"--dim {DIM} --epochs 8 --shares 99.9,0,0.1 --no-newest --keep-tested"
LEAST_RECALL, LEAST_SPEEDUP = 0.95, 20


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
    numpy = run([sys.executable, "-m", "benches.peers.one_query", str(ITEMS), str(DIM)]).report()
    exact, found, recall = ours["exact"], ours["approximate"], ours["recall"]
    table = [
        speed_row("one query", found["one"], "exact, in gnn", exact["one"], LEAST_SPEEDUP),
        speed_row("", found["one"], "exact, in NumPy", numpy["median_seconds"], LEAST_SPEEDUP),
        speed_row("each of 1,000 at once", found["in_bulk"], "exact, in gnn", exact["in_bulk"]),
        Row("recall", f"{recall:.3f}", target=f"≥ {LEAST_RECALL}", met=recall >= LEAST_RECALL),
        Row("building the index", f"{duration(built.seconds)}, {size / 1e6:.0f} MB"),
    ]
    print(f"{race_table(table)}\n\n{processor()}.")
    return int(any(row.met is False for row in table))


if __name__ == "__main__":
    exit_with(main)
