"""The default run on synthetic shops of 1, 10 and 100 million rows, up to a saved model.

    python -m benches.scale.training [--rows N...] [--epochs N] [--with-times]

A shop has 20 rows to a user and 100 to an item. Only its users and items are read, unless
--with-times adds the ratings and the times. --epochs fixes the length of the training. Exits with
status 1 past 12 GB (with times, 140 bytes a row), or if 10 million rows take over 12 times as long
as one million. Needs only Python's standard library.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benches.common.harness import Finished, argument_parser, exit_with, program, progress, run
from benches.common.shops import write_shop
from benches.common.tables import markdown, processor, verdict

SIZES = (1_000_000, 10_000_000, 100_000_000)
MOST_BYTES = 12e9
MOST_BYTES_A_TIMED_ROW = 140
MOST_GROWTH = 12


def figures(took: Finished) -> list[str]:
    report = took.report()
    recalls = (f"{of['metrics']['recall@20']:.4f}" for of in (report, report["baseline"]))
    return [str(report["settings"].get("dim", "")), f"{took.seconds:.1f} s", *recalls]


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=SIZES, metavar="N")
    parser.add_argument("--epochs", type=int, metavar="N")
    parser.add_argument("--with-times", action="store_true")
    args, table, seconds, is_met = parser.parse_args(), [], {}, True
    gnn = program(args.bin_dir, "gnn")
    length = [f"--epochs={args.epochs}"] if args.epochs else []
    for rows in args.rows:
        with TemporaryDirectory() as folder:
            progress(f"{rows} rows")
            path, model = Path(folder, "rows.tsv"), Path(folder, "model.gnn")
            write_shop(gnn, rows, path, args.with_times)
            took = run([gnn, "train", path, "--out", model, *length, "--json", "--quiet"])
        fits = took.peak_bytes <= (MOST_BYTES_A_TIMED_ROW * rows if args.with_times else MOST_BYTES)
        is_met, seconds[rows] = is_met and fits, took.seconds
        memory = f"{took.peak_bytes / 1e9:.2f} GB: {verdict(fits)}"
        table.append((f"{rows:,}", memory, *figures(took)))
    header = ("Rows", "Peak", "Dimensions", "Whole run", "Recall@20", "`popular`'s")
    print(f"{markdown(header, table)}\n\n{processor()}.")
    if seconds.keys() >= set(SIZES[:2]):
        growth = seconds[SIZES[1]] / seconds[SIZES[0]]
        is_met &= growth <= MOST_GROWTH
        print(f"From 1 to 10 million rows: {growth:.1f} times, {verdict(growth <= MOST_GROWTH)}.")
    return int(not is_met)


if __name__ == "__main__":
    exit_with(main)
