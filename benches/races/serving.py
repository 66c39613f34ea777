"""Races `gnn serve` against implicit behind uvicorn on Gowalla, then reloads and soaks it.

    pip install -r benches/requirements.txt      # and wrk, from the system's packages
    python -m benches.races.serving [--keep MODEL] [--quick]

Both serve the same vectors, and share the cores with wrk. Linux only. Exits with status 1 if a
target is missed.
"""

import json
import random
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

from benches.common.harness import (
    BenchError,
    Command,
    argument_parser,
    data_file,
    environment,
    exit_with,
    program,
    progress,
    run,
    thread_count,
)
from benches.common.tables import duration, markdown, processor, verdict, versions

K, CONNECTIONS, TURNS = 10, 32, 3
LEAST_SPEEDUP, MOST_GROWTH = 3, 0.02
PEER = ("implicit", "uvicorn", "uvloop", "httptools", "orjson", "safetensors")
LOAD_SCRIPT = Path(__file__).with_name("serve_load.lua")


@dataclass(frozen=True)
class Server:
    url: str
    pid: int

    def get(self, path: str) -> dict[str, Any]:
        connection = HTTPConnection(self.url.removeprefix("http://"))
        connection.request("GET", path)
        answer: dict[str, Any] = json.load(connection.getresponse())
        connection.close()
        return answer

    def resident_bytes(self) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return 1024 * int(status.partition("VmRSS:")[2].split()[0])


@dataclass(frozen=True)
class Load:
    """What wrk saw. `failed` counts broken connections, time-outs and statuses from 400 on."""

    requests: int
    failed: int
    seconds: float
    p50: float
    p99: float

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


@contextmanager
def started(command: Command) -> Iterator[subprocess.Popen[str]]:
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment()) as child:
        try:
            yield child
        finally:
            child.terminate()


@contextmanager
def serving(command: Command) -> Iterator[Server]:
    with started(command) as child:
        url = child.stdout.readline().strip() if child.stdout else ""
        if not url:
            raise BenchError(f"{command[0]} did not start to serve")
        yield Server(url, child.pid)


def wrk(server: Server, urls: Path, connections: int, seconds: int) -> Command:
    flags = f"--threads 1 --connections {connections} --duration {seconds} --timeout 10"
    return ["wrk", *flags.split(), "--script", LOAD_SCRIPT, server.url, "--", urls]


def load_of(printed: str) -> Load:
    return Load(**json.loads(printed.splitlines()[-1]))


def check_same_lists(ours: Server, theirs: Server, urls: list[str]) -> None:
    """By their scores, since rounding may swap two items that are nearly tied."""
    for url in urls:
        lists = (server.get(url)["items"] for server in (ours, theirs))
        if any(
            abs(one["score"] - other["score"]) > 1e-4 for one, other in zip(*lists, strict=True)
        ):
            raise BenchError(f"the two servers answer {url} differently")


def race(servers: list[Server], urls: Path, connections: int, seconds: int) -> list[Load]:
    """The servers take turns, and each keeps its best."""
    progress(f"racing with {connections} at a time")
    turns = [
        [load_of(run(wrk(server, urls, connections, seconds)).stdout) for server in servers]
        for _ in range(TURNS)
    ]
    if any(load.failed for turn in turns for load in turn):
        raise BenchError("requests failed during the race")
    return [max(loads, key=lambda load: load.rate) for loads in zip(*turns, strict=True)]


def soak(server: Server, urls: Path, requests: int) -> tuple[int, int, list[int]]:
    """The requests, those that failed, and the memory before them and every few seconds."""
    progress(f"sending {requests:,} requests")
    loads: list[Load] = []
    memory = [server.resident_bytes()]
    while sum(load.requests for load in loads) < requests:
        loads.append(load_of(run(wrk(server, urls, CONNECTIONS, 5)).stdout))
        memory.append(server.resident_bytes())
        if not loads[-1].requests:
            raise BenchError("the server has stopped answering")
    return sum(load.requests for load in loads), sum(load.failed for load in loads), memory


def reload(server: Server, urls: Path, model: Path, times: int) -> Load:
    """Replaces the model under load, by renaming and in place in turn."""
    progress(f"reloading {times} times")
    contents, beside = model.read_bytes(), model.with_suffix(".next")
    with started(wrk(server, urls, CONNECTIONS, 3600)) as loader:
        for turn in range(times):
            generation, deadline = server.get("/healthz")["generation"], time.monotonic() + 60
            if turn % 2:
                model.write_bytes(contents)
            else:
                beside.write_bytes(contents)
                beside.replace(model)
            while server.get("/healthz")["generation"] == generation:
                if time.monotonic() > deadline:
                    raise BenchError("the server did not take in the new file")
                time.sleep(0.02)
        loader.send_signal(signal.SIGINT)
        return load_of(loader.communicate()[0])


def race_rows(connections: int, ours: Load, theirs: Load) -> list[list[str]]:
    def figures(load: Load) -> list[str]:
        return [f"{load.rate:,.0f}", duration(load.p50), duration(load.p99)]

    return [
        [str(connections), "gnn", *figures(ours), f"{ours.rate / theirs.rate:.1f}x"],
        ["", "implicit behind uvicorn", *figures(theirs), ""],
    ]


def megabytes(count: int) -> str:
    return f"{count / 1e6:.1f} MB"


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--keep", type=Path, metavar="MODEL", help="train only if this is missing")
    parser.add_argument("--quick", action="store_true", help="only try the script")
    args = parser.parse_args()
    seconds, requests, reloads = (1, 10_000, 4) if args.quick else (6, 1_000_000, 100)
    gnn, packages = program(args.bin_dir, "gnn"), versions(PEER)
    if shutil.which("wrk") is None:
        raise BenchError("wrk is not installed")

    with TemporaryDirectory() as folder, ExitStack() as servers:
        trained, model = args.keep or Path(folder, "trained.gnn"), Path(folder, "served.gnn")
        if not trained.exists():
            progress("training")
            run([gnn, "train", data_file("gowalla", "train.txt"), "--lists", "--out", trained])
        shutil.copyfile(trained, model)
        rows = run([gnn, "recommend", model, "--all", "-k", "1", "--json"]).report()["rows"]
        paths = [f"/v1/recommend?{urlencode({'user': row['user'], 'k': K})}" for row in rows]
        random.Random(1).shuffle(paths)
        urls = Path(folder, "urls.txt")
        urls.write_text("\n".join(paths))

        ours = servers.enter_context(serving([gnn, "serve", model, "--port", "0", "--quiet"]))
        with ExitStack() as workers:
            port = "0"
            for _ in range(thread_count()):
                worker = (sys.executable, "-m", "benches.peers.implicit_server", str(model), port)
                theirs = workers.enter_context(serving(worker))
                port = theirs.url.rpartition(":")[2]
            check_same_lists(ours, theirs, paths[:200])
            alone, together = (race([ours, theirs], urls, n, seconds) for n in (1, CONNECTIONS))
        sent, failed, memory = soak(ours, urls, requests)
        reloading = reload(ours, urls, model, reloads)
        time.sleep(1)
        memory_after = ours.resident_bytes()

    speedup = together[0].rate / together[1].rate
    targets = [
        (f"≥ {LEAST_SPEEDUP}x the requests a second", f"{speedup:.1f}x", speedup >= LEAST_SPEEDUP),
        (
            f"memory within {MOST_GROWTH:.0%} over {sent:,} requests",
            f"{megabytes(memory[0])} before, at most {megabytes(max(memory))}; {failed} failed",
            max(memory) <= (1 + MOST_GROWTH) * memory[0] and not failed,
        ),
        (
            f"no failure across {reloads} reloads",
            f"{reloading.failed} of {reloading.requests:,} in {duration(reloading.seconds)}, "
            f"p99 {duration(reloading.p99)}; then {megabytes(memory_after)}",
            not reloading.failed,
        ),
    ]
    header = ("Connections", "Server", "Requests a second", "p50", "p99", "gnn / peer")
    print(markdown(header, [*race_rows(1, *alone), *race_rows(CONNECTIONS, *together)]), end="\n\n")
    print(markdown(("Target", "Measured", "Result"), ((*t[:2], verdict(t[2])) for t in targets)))
    print(f"\n{processor()}. {', '.join(packages)}.")
    return int(not all(met for *_, met in targets))


if __name__ == "__main__":
    exit_with(main)
