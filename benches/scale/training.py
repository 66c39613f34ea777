"""LightGCN with 64 columns on synthetic shops of 1, 10 and 100 million rows.

    python -m benches.scale.training [--rows N...] [--epochs N] [--validate MINUTES] [--with-times]

A shop has 20 rows to a user and 100 to an item. Only its users and items are read, and a tenth of
the rows is the test. --validate trains the default way instead, stops that after so many minutes,
and gives the peak and the validations reached. --with-times reads the ratings and the times too,
and makes the default run, which tests on the newest rows and saves a model. Exits with status 1
past 12 GB (with times, 140 bytes a row), or if there was no validation. Needs only Python's
standard library.
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benches.common.harness import (
    Command,
    Finished,
    argument_parser,
    exit_with,
    program,
    progress,
    run,
)
from benches.common.tables import markdown, processor, verdict

SIZES = (1_000_000, 10_000_000, 100_000_000)
MOST_BYTES = 12e9
MOST_BYTES_A_TIMED_ROW = 140


def write_rows(gnn: Path, rows: int, columns: str, path: Path) -> None:
    sizes = [f"--users={rows // 20}", f"--items={rows // 100}", f"--interactions={rows}"]
    generate = [str(gnn), "datasets", "generate", *sizes, "--quiet"]
    with subprocess.Popen(generate, stdout=subprocess.PIPE) as shop, path.open("wb") as file:
        subprocess.run(["cut", f"-f{columns}"], stdin=shop.stdout, stdout=file, check=True)


def figures(took: Finished, epochs: int) -> list[str]:
    report = took.report()
    seconds = (report["seconds"]["read"], report["seconds"]["train"] / epochs, took.seconds)
    recalls = (f"{of['metrics']['recall@20']:.4f}" for of in (report, report["baseline"]))
    return [*(f"{time:.1f} s" for time in seconds), *recalls]


def validations(took: Finished) -> int:
    return sum(len(trial["scores"]) for trial in took.report()["validation"])


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=SIZES, metavar="N")
    parser.add_argument("--epochs", type=int, default=2, metavar="N")
    parser.add_argument("--validate", type=float, metavar="MINUTES")
    parser.add_argument("--with-times", action="store_true")
    args, table, is_met = parser.parse_args(), [], True
    gnn = program(args.bin_dir, "gnn")
    for rows in args.rows:
        with TemporaryDirectory() as folder:
            progress(f"{rows} rows")
            path = Path(folder, "rows.tsv")
            write_rows(gnn, rows, "1-" if args.with_times else "1,2", path)
            saved: Command = ["--out", Path(folder, "model.gnn")]
            flags = saved if args.with_times else ["--dim=64", "--split=random"]
            train: Command = [gnn, "train", path, *flags, "--json"]
            if args.validate:
                stop = ["--foreground", "--preserve-status", "--signal=INT", f"{args.validate}m"]
                took = run(["timeout", *stop, *train])
            else:
                took = run([*train, f"--epochs={args.epochs}", "--quiet"])
        fits = took.peak_bytes <= (MOST_BYTES_A_TIMED_ROW * rows if args.with_times else MOST_BYTES)
        is_met &= fits and (not args.validate or validations(took) > 0)
        memory = f"{took.peak_bytes / 1e9:.2f} GB: {verdict(fits)}"
        rest = [str(validations(took))] if args.validate else figures(took, args.epochs)
        table.append((f"{rows:,}", memory, *rest))
    timed = ("Reading", "An epoch", "In all", "Recall@20", "`popular`'s")
    more = ("Validations",) if args.validate else timed
    print(f"{markdown(('Rows', 'Peak', *more), table)}\n\n{processor()}.")
    return int(not is_met)


if __name__ == "__main__":
    exit_with(main)
