"""Races the models of ratings on ml-100k, and trains `mf` on up to 10 million synthetic ratings.

    pip install -r benches/requirements.txt
    GNN_DATA=DIR python -m benches.races.ratings

Exits with status 1 if a target is missed.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benches.common.harness import argument_parser, data_file, exit_with, program, progress, run
from benches.common.tables import Row, markdown, processor, race_table, speed_row, verdict, versions

# Surprise's defaults, and how many times as fast gnn should be with them.
RACES = {
    "mf": ("--dim 100 --lr 0.005 --l2 0.02 --epochs 20", 5),
    "svdpp": ("--dim 20 --lr 0.007 --l2 0.02 --implicit-l2 0.02 --epochs 20", 20),
}
TURNS = 3
MOST_BYTES = 600e6
# For ten times the rows.
MOST_GROWTH = 15


def race(gnn: Path, model: str) -> Row:
    train, test = (data_file("ml-100k", f"u1.{part}") for part in ("base", "test"))
    (flags, least), ours, theirs = RACES[model], [], []
    call = ["--task", "rating", "--model", model, *flags.split(), "--json", "--quiet"]
    for _ in range(TURNS):
        progress(model)
        report = run([gnn, "train", train, "--test", test, *call]).report()
        peer = run(
            [sys.executable, "-m", "benches.peers.surprise_factors", model, train, test]
        ).report()
        ours.append(report["seconds"]["train"])
        theirs.append(peer["seconds"])
    work, name = f"`{model}`, RMSE {report['metrics']['rmse']:.4f}", f"RMSE {peer['rmse']:.4f}"
    return speed_row(work, min(ours), f"Surprise, {name}", min(theirs), least)


def scale(gnn: Path) -> tuple[str, bool]:
    rows, times = [], []
    for millions in (1, 10):
        progress(f"{millions} million ratings")
        with TemporaryDirectory() as folder:
            file, model = Path(folder, "ratings.csv"), Path(folder, "model.gnn")
            sizes = {"users": 10_000 * millions, "items": 10_000, "interactions": millions * 10**6}
            flags = [f"--{name}={count}" for name, count in sizes.items()]
            run([gnn, "datasets", "generate", *flags, "--out", file, "--quiet"])
            call = [str(gnn), "train", str(file), "--task", "rating", "--json", "--quiet"]
            fixed, whole = run([*call, "--epochs", "20"]), run([*call, "--out", model])
        report, peak = whole.report(), max(fixed.peak_bytes, whole.peak_bytes)
        errors = (report["metrics"]["rmse"], report["baseline"]["metrics"]["rmse"])
        times.append((fixed.seconds, whole.seconds))
        cells = [*(f"{seconds:.1f} s" for seconds in times[-1]), f"{peak / 1e6:.0f} MB"]
        rows.append([f"{millions} million", *cells, *(f"{error:.4f}" for error in errors)])
    growth = max(large / small for small, large in zip(*times, strict=True))
    met = peak <= MOST_BYTES and growth <= MOST_GROWTH
    header = ("Ratings", "`--epochs 20`", "Defaults", "Peak", "RMSE", "`biases`")
    return (
        f"{markdown(header, rows)}\n\n≤ 600 MB and ≤ {MOST_GROWTH}x the time: {verdict(met)}.",
        met,
    )


def main() -> int:
    args, packages = argument_parser(__doc__).parse_args(), versions(("scikit-surprise",))
    gnn = program(args.bin_dir, "gnn")
    rows = [race(gnn, model) for model in RACES]
    table, scales = scale(gnn)
    print(f"{race_table(rows)}\n\n{table}\n\n{processor()}; {', '.join(packages)}.")
    return int(not scales or any(row.met is False for row in rows))


if __name__ == "__main__":
    exit_with(main)
