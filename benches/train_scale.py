"""LightGCN with 64 columns on synthetic shops of 1, 10 and 100 million rows.

    python benches/train_scale.py [--rows N...] [--epochs N | --defaults]

A shop has 20 rows to a user and 100 to an item. Only its users and items are read, and a tenth of
the rows is the test. With --defaults the run validates and refits, in place of fixed epochs. Exits
with status 1 past 12 GB. Needs only Python's standard library.
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import argument_parser, exit_with, program, progress, run
from tables import markdown, processor, verdict

SIZES = (1_000_000, 10_000_000, 100_000_000)
MOST_BYTES = 12e9


def write_pairs(gnn: Path, rows: int, path: Path) -> None:
    sizes = [f"--users={rows // 20}", f"--items={rows // 100}", f"--interactions={rows}"]
    generate = [str(gnn), "datasets", "generate", *sizes, "--quiet"]
    with subprocess.Popen(generate, stdout=subprocess.PIPE) as shop, path.open("wb") as file:
        subprocess.run(["cut", "-f1,2"], stdin=shop.stdout, stdout=file, check=True)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=SIZES, metavar="N")
    parser.add_argument("--epochs", type=int, default=2, metavar="N")
    args, table, peak = parser.parse_args(), [], 0
    gnn = program(args.bin_dir, "gnn")
    for rows in args.rows:
        with TemporaryDirectory() as folder:
            progress(f"{rows} rows")
            path = Path(folder, "rows.tsv")
            write_pairs(gnn, rows, path)
            flags = ["--dim=64", f"--epochs={args.epochs}", "--split=random", "--json", "--quiet"]
            took = run([gnn, "train", path, *flags])
        report, peak = took.report(), max(peak, took.peak_bytes)
        seconds = (
            report["seconds"]["read"],
            report["seconds"]["train"] / args.epochs,
            took.seconds,
        )
        recalls = (f"{of['metrics']['recall@20']:.4f}" for of in (report, report["baseline"]))
        memory = f"{took.peak_bytes / 1e9:.2f} GB: {verdict(took.peak_bytes <= MOST_BYTES)}"
        table.append((f"{rows:,}", *(f"{time:.1f} s" for time in seconds), memory, *recalls))
    header = ("Rows", "Reading", "An epoch", "In all", "Peak", "Recall@20", "`popular`'s")
    print(f"{markdown(header, table)}\n\n{processor()}.")
    return int(peak > MOST_BYTES)


if __name__ == "__main__":
    exit_with(main)
