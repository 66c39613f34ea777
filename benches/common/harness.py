"""Finds the data and the programs, and runs one measured process at a time."""

import argparse
import gzip
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TextIO

BENCHES = Path(__file__).resolve().parents[1]
ROOT = BENCHES.parent

# The papers' protocol: every row is a like, and splits deal out single pairs.
AS_PAPERS = ("--every-row", "--split-pairs")

# Otherwise glibc gives each large tensor back to the system, which can double PyTorch's time.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 33)}

Command = Sequence[str | Path]


class BenchError(Exception):
    """A reason to stop that the user can mend, shown without a traceback."""


@dataclass(frozen=True)
class Finished:
    """What a successful process printed, and what it cost."""

    stdout: str
    seconds: float
    peak_bytes: int
    processor_seconds: float

    def serial_share(self) -> float:
        """The share of the work that kept only one thread busy, by Amdahl's law."""
        idle = thread_count() * self.seconds - self.processor_seconds
        return min(1.0, idle / max(thread_count() - 1, 1) / self.processor_seconds)

    def report(self) -> dict[str, Any]:
        """The JSON object on standard output."""
        try:
            parsed = json.loads(self.stdout)
        except json.JSONDecodeError:
            parsed = None
        if not isinstance(parsed, dict):
            raise BenchError(f"expected one JSON object, got {self.stdout[:200]!r}")
        return parsed


def thread_count() -> int:
    """The cores open to this process and its children; `taskset` narrows them."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def environment() -> dict[str, str]:
    """The same number of threads for every contestant, and no handicap for any."""
    variables = dict(os.environ)
    # These would hold the peers' OpenBLAS to a kernel for an older processor.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        variables.pop(name, None)
    for pool in ("OMP", "MKL", "NUMBA", "OPENBLAS", "RAYON"):
        variables[f"{pool}_NUM_THREADS"] = str(thread_count())
    # Lets `python -m benches.peers.NAME` work from any folder.
    paths = (str(ROOT), variables.get("PYTHONPATH"))
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return variables


def run(command: Command, stdin: Path = Path(os.devnull), keep_memory: bool = False) -> Finished:
    """Runs a command to its end. Its standard error is ours, so a failure explains itself."""
    words = [str(word) for word in command]
    variables = environment() | (KEEP_MEMORY if keep_memory else {})
    # Output goes to a file, since a full pipe would block the child while we wait for it.
    with stdin.open("rb") as source, tempfile.TemporaryFile("w+", encoding="utf-8") as sink:
        started = time.perf_counter()
        try:
            child = subprocess.Popen(words, stdin=source, stdout=sink, env=variables)
        except OSError as error:
            raise BenchError(f"cannot start {words[0]}: {error.strerror}") from error
        # Unlike getrusage, wait4 gives the peak of this one child.
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            raise BenchError(f"`{shlex.join(words)}` ended with status {child.returncode}")
        sink.seek(0)
        rss_unit = 1 if sys.platform == "darwin" else 1024
        busy = usage.ru_utime + usage.ru_stime
        return Finished(sink.read(), seconds, usage.ru_maxrss * rss_unit, busy)


def data_folder() -> Path:
    """The folder of public data."""
    root = os.environ.get("GNN_DATA")
    if not root:
        raise BenchError("set GNN_DATA to the folder of public data; see datasets/README.md")
    return Path(root)


def data_file(dataset: str, name: str) -> Path:
    """The file `name` of a public set under GNN_DATA, plain or gzipped."""
    plain = data_folder() / dataset / name
    for path in (plain, plain.with_name(f"{name}.gz")):
        if path.is_file():
            return path
    raise BenchError(f"neither {plain} nor {name}.gz beside it exists; see datasets/README.md")


def open_text(path: Path) -> TextIO:
    """What `data_file` found, to read."""
    return gzip.open(path, "rt") if path.suffix == ".gz" else path.open()


def program(bin_dir: Path, name: str) -> Path:
    """One of our programs, which the scripts never build themselves."""
    path = bin_dir.resolve() / name
    if not path.is_file():
        raise BenchError(f"{path} is missing: run `cargo build --release --workspace`")
    return path


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the options that every script has."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--bin-dir",
        type=Path,
        default=ROOT / "target" / "release",
        metavar="DIR",
        help="the folder of gnn and gnn-race (default: target/release)",
    )
    return parser


def progress(message: str) -> None:
    """Says what is running, away from the table on standard output."""
    print(message, file=sys.stderr, flush=True)


def exit_with(main: Callable[[], int]) -> NoReturn:
    """Exits with the status that `main` returns, or with one line about its failure."""
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
