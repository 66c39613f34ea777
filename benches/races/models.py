"""Races the other recommenders on Gowalla, and checks their Recall@20.

    pip install -r benches/requirements.txt
    GNN_DATA=DIR python -m benches.races.models [--only NAME...]

Exits with status 1 if a target is missed.
"""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from benches.common.contestants import torch_step
from benches.common.harness import (
    Command,
    Finished,
    argument_parser,
    data_file,
    exit_with,
    program,
    progress,
    run,
)
from benches.common.tables import Row, processor, race_table, speed_row, versions

# The peer's settings, or the paper's; the peer; how many times as fast to be; and the least recall.
DIRECT = {
    "als": ("--dim 64 --l2 30 --confidence 30 --sweeps 15", "implicit", 1, None),
    "itemknn": ("--neighbors 200 --shrink 0 --balance 0", "implicit", 1, None),
    "gfcf": ("--rank 256 --alpha 0.3", "SciPy", 3, 0.184),
    "chebycf": ("--rank 512 --alpha 0.2 --beta 0.4 --flatness 1.5", "SciPy", 3, 0.193),
}
# With default settings: the least recall, and the most epochs of the authors' LightGCN to take.
WHOLE = {"lightgcn": (0.189, 2), "ngcf": (0.155, None), "blend": (0.192, 3), "auto": (0.2, 1)}


@dataclass
class Race:
    bin_dir: Path
    train: Path
    test: Path

    @cached_property
    def epoch_seconds(self) -> float:
        step = torch_step(self.train, "coo")
        return float(step["median_seconds"] * step["steps_per_epoch"])

    def fit(self, model: str, flags: str = "") -> Finished:
        progress(f"{model}: gnn")
        call: Command = [program(self.bin_dir, "gnn"), "train", self.train, "--lists"]
        finished = run(
            [*call, "--test", self.test, "--model", model, *flags.split(), "--json", "-q"]
        )
        progress(str(finished.report()["settings"]))
        return finished

    def direct(self, model: str) -> Row:
        flags, peer, speedup, least = DIRECT[model]
        report = self.fit(model, flags).report()
        theirs = run(
            [sys.executable, "-m", "benches.peers.direct", model, self.train, self.test]
        ).report()
        ours, their_time, work = report["seconds"]["train"], theirs["fit"], f"`{model}`, fit"
        if peer == "SciPy":
            ours, their_time = ours + report["seconds"]["evaluate"], their_time + theirs["rank"]
            work += " and test"
        row = speed_row(work, ours, peer, their_time, speedup)
        row = replace(row, theirs=f"{row.theirs} ({theirs['recall']:.4f})")
        return with_recall(row, report["metrics"]["recall@20"], least or theirs["recall"])

    def whole(self, model: str) -> Row:
        least, epochs = WHOLE[model]
        took = self.fit(model)
        work = f"`{model}`, file to test ({took.peak_bytes / 1e6:.0f} MB)"
        peer, speedup = "an epoch of LightGCN's authors", 1 / epochs if epochs else None
        row = speed_row(work, took.seconds, peer, self.epoch_seconds, speedup)
        return with_recall(row, took.report()["metrics"]["recall@20"], least)

    def ngcf_step(self) -> Row:
        progress("NGCF's step")
        ours = run([program(self.bin_dir, "gnn-race"), "ngcf-step", self.train]).report()
        theirs = run([sys.executable, "-m", "benches.peers.torch_ngcf", self.train]).report()
        times = (ours["median_seconds"], "PyTorch, CSR and fused Adam", theirs["median_seconds"])
        return speed_row("`ngcf`, a BPR step", *times, 1.5)


def with_recall(row: Row, recall: float, least: float) -> Row:
    target, met = f"{row.target} (≥ {least:.4f})", row.met is not False and recall >= least
    return replace(row, ours=f"{row.ours} ({recall:.4f})", target=target, met=met)


def main() -> int:
    parser, names = argument_parser(__doc__), [*DIRECT, "ngcf-step", *WHOLE]
    parser.add_argument("--only", nargs="+", choices=names, metavar="NAME", help="%(choices)s")
    args, packages = parser.parse_args(), versions(("torch", "scipy", "implicit"))
    race = Race(args.bin_dir, data_file("gowalla", "train.txt"), data_file("gowalla", "test.txt"))
    rows = []
    for name in args.only or names:
        measure = race.direct if name in DIRECT else race.whole
        rows.append(race.ngcf_step() if name == "ngcf-step" else measure(name))
        progress(str(rows[-1]))
    print(f"{race_table(rows)}\n\n{processor()}; {', '.join(packages)}. In brackets, Recall@20.")
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    exit_with(main)
