"""Races gnn against its peers on Gowalla and prints a Markdown table, in about four minutes.

    pip install -r benches/requirements.txt
    cargo build --release --workspace
    GNN_DATA=DIR python -m benches.races.lightgcn

Contestants run one at a time on the same cores, which should be otherwise idle.
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from benches.common import contestants
from benches.common.harness import (
    BENCHES,
    BenchError,
    Finished,
    argument_parser,
    data_file,
    exit_with,
    program,
    progress,
    run,
)
from benches.common.tables import Row, processor, race_table, speed_row, versions

STEP = "3-layer BPR step"
FLOOR_SLACK = 1.15
MOST_MEGABYTES = 400


@dataclass
class Race:
    """A method for each row. Figures that several rows share are measured once."""

    bin_dir: Path
    floor_source: Path
    train: Path
    scratch: Path

    @property
    def model(self) -> Path:
        return self.scratch / "gowalla.gnn"

    @cached_property
    def our_step(self) -> dict[str, Any]:
        return contestants.gnn_step(program(self.bin_dir, "gnn-race"), self.train)

    @cached_property
    def coo_step(self) -> dict[str, Any]:
        return contestants.torch_step(self.train, "coo")

    @cached_property
    def default_run(self) -> Finished:
        progress("default run: gnn")
        return self.fit("--test", data_file("gowalla", "test.txt"))

    def fit(self, *flags: str | Path) -> Finished:
        command = (program(self.bin_dir, "gnn"), "train", self.train, "--lists", *flags)
        return run([*command, "--out", self.model, "--json", "--quiet"])

    def step_row(self, peer: str, theirs: dict[str, Any], least: float | None = None) -> Row:
        ours = self.our_step["median_seconds"]
        return speed_row(f"{STEP}, median", ours, peer, theirs["median_seconds"], least)

    def csr(self) -> Row:
        theirs = contestants.torch_step(self.train, "csr")
        return self.step_row("PyTorch, CSR and fused Adam", theirs, least=2)

    def coo(self) -> Row:
        return self.step_row("PyTorch, COO as LightGCN's authors use it", self.coo_step)

    def pyg(self) -> Row:
        theirs = contestants.torch_step(self.train, "pyg")
        return self.step_row("PyTorch Geometric, edge list", theirs)

    def floor(self) -> Row:
        ours, peer = self.our_step["best_seconds"], f"bare C loop (`{self.floor_source.name}`)"
        theirs = contestants.c_step(self.floor_source, self.train, self.scratch)
        row = speed_row(f"{STEP}, best", ours, peer, theirs, least=1 / FLOOR_SLACK)
        return replace(row, target=f"{row.target} (at most {FLOOR_SLACK}x its time)")

    def top_k(self) -> Row:
        ours = contestants.gnn_top_k(program(self.bin_dir, "gnn-race"), self.train)
        peers = {
            name: contestants.peer_top_k(self.train, library)["median_seconds"]
            for name, library in (("PyTorch", "torch"), ("implicit", "implicit"))
        }
        faster, slower = sorted(peers, key=peers.__getitem__)
        work, peer = "top 20 for all users, median", f"{faster} (faster than {slower})"
        return speed_row(work, ours["median_seconds"], peer, peers[faster], least=3)

    def training(self) -> Row:
        metrics = self.default_run.report()["metrics"]
        quality = f"Recall@20 {metrics['recall@20']:.4f}, NDCG@20 {metrics['ndcg@20']:.4f}"
        steps = self.coo_step["steps_per_epoch"]
        return speed_row(
            f"default run, file to evaluated model ({quality})",
            self.default_run.seconds,
            f"one COO epoch, estimated as the median step x {steps}",
            self.coo_step["median_seconds"] * steps,
            least=1,
        )

    def memory(self) -> Row:
        megabytes = self.default_run.peak_bytes / 1e6
        return Row(
            "peak memory of the default run",
            f"{megabytes:.0f} MB",
            target=f"≤ {MOST_MEGABYTES} MB",
            met=megabytes <= MOST_MEGABYTES,
        )

    def recommend(self) -> Row:
        progress("recommend: gnn, then import torch")
        if not self.model.exists():
            # The default run was left out; a model costs the same to open however long it trained.
            self.fit("--epochs", "1")
        command = (program(self.bin_dir, "gnn"), "recommend", self.model, "--user", "17")
        ours = contestants.start_to_exit([*command, "-k", "10"], rounds=21)
        theirs = contestants.start_to_exit([sys.executable, "-c", "import torch"], rounds=3)
        work = "`recommend --user`, start to exit, median"
        return speed_row(work, ours, '`python -c "import torch"`', theirs, least=20)


@dataclass(frozen=True)
class Event:
    """A row and what it needs, so that anything missing is noticed before the race starts."""

    measure: Callable[[Race], Row]
    program: str
    packages: tuple[str, ...] = ()


TORCH = ("torch", "numpy", "scipy")
EVENTS = {
    "csr": Event(Race.csr, "gnn-race", TORCH),
    "coo": Event(Race.coo, "gnn-race", TORCH),
    "pyg": Event(Race.pyg, "gnn-race", (*TORCH, "torch-geometric")),
    "floor": Event(Race.floor, "gnn-race"),
    "top-k": Event(Race.top_k, "gnn-race", (*TORCH, "implicit")),
    "train": Event(Race.training, "gnn", TORCH),
    "memory": Event(Race.memory, "gnn"),
    "recommend": Event(Race.recommend, "gnn", ("torch",)),
}


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=EVENTS, metavar="NAME", help="rows, among %(choices)s"
    )
    parser.add_argument(
        "--floor-source",
        type=Path,
        default=BENCHES / "peers" / "step_floor.c",
        metavar="FILE",
        help="another C loop: it reads `user item item ...` lines and prints `step N ms`",
    )
    args = parser.parse_args()
    events = {name: event for name, event in EVENTS.items() if name in (args.only or EVENTS)}

    train = data_file("gowalla", "train.txt")
    for event in events.values():
        program(args.bin_dir, event.program)
    software = versions(sorted({name for event in events.values() for name in event.packages}))
    if "floor" in events:
        if not args.floor_source.is_file():
            raise BenchError(f"{args.floor_source} is not a file")
        software.append(run(["cc", "--version"]).stdout.partition("\n")[0])

    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch:
        race = Race(args.bin_dir, args.floor_source, train, Path(scratch))
        try:
            for event in events.values():
                rows.append(event.measure(race))
        finally:
            # A late failure should not cost the minutes already spent.
            if rows:
                print(f"{race_table(rows)}\n\n{processor()}. {', '.join(software)}.")
    return 0


if __name__ == "__main__":
    exit_with(main)
