"""Races the Python package: a whole job, taking in a large frame, and the import.

    pip install . -r benches/requirements.txt
    GNN_DATA=DIR python -m benches.races.python [--rectools-python PATH] [--only PART...]

RecTools needs an environment of its own. Exits with status 1 if a target is missed.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benches.common.harness import (
    argument_parser,
    data_file,
    environment,
    exit_with,
    progress,
    run,
)
from benches.common.tables import processor, race_table, speed_row

ROWS = 10_000_000
PARTS = ("jobs", "frame", "import")


def best_of(count: int, work: Callable[[], object]) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(count))


def jobs(rectools_python: str | None) -> None:
    files = [data_file("gowalla", name) for name in ("train.txt", "test.txt")]
    pythons = dict.fromkeys(("gnn_default", "gnn_als", "implicit_als"), sys.executable)
    if rectools_python:
        pythons |= dict.fromkeys(("implicit_als", "rectools_als"), rectools_python)
    print("| Job | Lines | Time | Recall@20 |\n| --- | --- | --- | --- |")
    for name, python in pythons.items():
        progress(name)
        # implicit has its own threads, and asks that OpenBLAS add none.
        call = ["env", "OPENBLAS_NUM_THREADS=1", python, "-m", "benches.peers.whole_jobs", name]
        found = run([*call, *files]).report()
        print(f"| {name} | {found['lines']} | {found['seconds']:.1f} s | {found['recall']:.4f} |")


def frame() -> tuple[float, float, int]:
    """The seconds to read a synthetic frame and its CSV, and the bytes that Arrow copied."""
    import gnn
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv

    random = np.random.default_rng(1)
    rows = pd.DataFrame(
        {
            "user": random.integers(0, ROWS // 20, ROWS),
            "item": (random.random(ROWS) ** 3 * 100_000).astype(int),
            "time": pd.to_datetime(random.integers(16 * 10**8, 17 * 10**8, ROWS), unit="s"),
        }
    )
    ours = best_of(3, lambda: gnn.info(rows, quiet=True))
    copied = pa.default_memory_pool().max_memory()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        csv.write_csv(pa.table(rows), path)
        return ours, best_of(3, lambda: gnn.info(path, quiet=True)), copied


def import_seconds(module: str) -> float:
    timed = (
        f"import time; at = time.perf_counter(); import {module}; print(time.perf_counter() - at)"
    )
    call = [sys.executable, "-c", timed]
    return min(float(subprocess.check_output(call, env=environment())) for _ in range(4))


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--rectools-python", metavar="PATH")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args, rows = parser.parse_args(), []
    if "jobs" in args.only:
        jobs(args.rectools_python)
    if "frame" in args.only:
        ours, theirs, copied = frame()
        work = f"{ROWS:,} rows from pandas, of which Arrow copies {copied / 1e6:.0f} MB"
        rows.append(speed_row(work, ours, "the same CSV", theirs, least=1))
    if "import" in args.only:
        ours, theirs = import_seconds("gnn"), import_seconds("torch")
        rows.append(speed_row("import gnn", ours, "import torch", theirs, least=10))
    print(f"\n{race_table(rows)}\n\n{processor()}.")
    return int(not all(row.met for row in rows))


if __name__ == "__main__":
    exit_with(main)
