"""Markdown tables of results, and the line that says where they were measured."""

import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from benches.common.harness import BenchError, thread_count


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def verdict(met: bool | None) -> str:
    """Empty for a figure that has no target."""
    return {True: "met", False: "**missed**", None: ""}[met]


def duration(seconds: float) -> str:
    if seconds >= 100:
        return f"{seconds:.0f} s"
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.2f} ms"


@dataclass(frozen=True)
class Row:
    """One line of a race, ready to print."""

    work: str
    ours: str
    peer: str = ""
    theirs: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def speed_row(work: str, ours: float, peer: str, theirs: float, least: float | None = None) -> Row:
    """Compares two times in seconds. The target is to be `least` times as fast as the peer."""
    speedup = theirs / ours
    target, met = ("", None) if least is None else (f"≥ {least:.2g}x", speedup >= least)
    return Row(work, duration(ours), peer, duration(theirs), f"{speedup:.2f}x", target, met)


def race_table(rows: Iterable[Row]) -> str:
    return markdown(
        ("Work", "gnn", "Peer", "Peer's time", "Peer / gnn", "Target", "Result"),
        ((r.work, r.ours, r.peer, r.theirs, r.ratio, r.target, verdict(r.met)) for r in rows),
    )


def processor() -> str:
    """The CPU's name and the number of threads that each contestant gets."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"CPU: {next(names, platform.machine())}; threads: {thread_count()}"


def versions(packages: Iterable[str], requirements: str = "requirements.txt") -> list[str]:
    """Names with versions, read without the cost of importing the packages."""
    found = [f"Python {platform.python_version()}"]
    for name in packages:
        try:
            found.append(f"{name} {metadata.version(name)}")
        except metadata.PackageNotFoundError as error:
            advice = f"run `pip install -r benches/{requirements}`"
            raise BenchError(f"{name} is not installed: {advice}") from error
    return found
