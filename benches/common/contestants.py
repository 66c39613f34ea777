"""Starts each contestant in a process of its own and reads back its times."""

import re
import shutil
import statistics
import sys
from pathlib import Path
from typing import Any

from benches.common.harness import BenchError, Command, open_text, progress, run

# Without -ffast-math, sqrtf has to set errno, which keeps Adam's loop from being vectorised.
C_FLAGS = ("-O3", "-march=native", "-ffast-math", "-fopenmp")


def gnn_step(gnn_race: Path, train: Path) -> dict[str, Any]:
    progress("step: gnn")
    return run([gnn_race, "step", train]).report()


def torch_step(train: Path, way: str) -> dict[str, Any]:
    progress(f"step: PyTorch, {way}")
    return run([sys.executable, "-m", "benches.peers.torch_step", train, way]).report()


def c_step(source: Path, train: Path, scratch: Path) -> float:
    """Builds a C loop and returns the seconds of its best step."""
    progress(f"step: {source.name}")
    binary, text = scratch / "floor", scratch / "train.txt"
    run(["cc", *C_FLAGS, source, "-o", binary, "-lm"])
    with open_text(train) as lists, text.open("w") as plain:
        shutil.copyfileobj(lists, plain)
    printed = run([binary], stdin=text).stdout
    found = re.search(r"step (\d+(?:\.\d+)?) ms", printed)
    if not found:
        raise BenchError(f"{source} printed no `step N ms`: {printed[:200]!r}")
    return float(found[1]) / 1e3


def gnn_top_k(gnn_race: Path, train: Path) -> dict[str, Any]:
    progress("top 20: gnn")
    return run([gnn_race, "top-k", train]).report()


def peer_top_k(train: Path, library: str) -> dict[str, Any]:
    progress(f"top 20: {library}")
    return run([sys.executable, "-m", "benches.peers.top_k", train, library]).report()


def start_to_exit(command: Command, rounds: int) -> float:
    """Median seconds of a whole process, after one run that fills the file cache."""
    run(command)
    return statistics.median(run(command).seconds for _ in range(rounds))
