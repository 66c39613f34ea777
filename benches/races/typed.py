"""Races DisenHAN on hin-amazon, and then its rivals against it.

    pip install -r benches/requirements.txt
    GNN_DATA=DIR python -m benches.races.typed

Exits with status 1 if a target is missed.
"""

import sys

from benches.common.contestants import torch_step
from benches.common.harness import (
    Finished,
    argument_parser,
    data_file,
    exit_with,
    program,
    progress,
    run,
)
from benches.common.tables import Row, processor, race_table, speed_row, versions
from benches.common.typed_sets import AMAZON, RIVALS

STEPS_IN_AN_EPOCH = 8
TURNS = 3
MOST_BYTES = 2e9


def main() -> int:
    args, packages = argument_parser(__doc__).parse_args(), versions(("torch",))
    peer = [sys.executable, "-m", "benches.peers.torch_disenhan"]
    calls = {way: [*peer, way] for way in ("padded", "bags")}
    calls["gnn"] = [str(program(args.bin_dir, "gnn-race")), "disenhan-step"]
    steps = dict.fromkeys(calls, float("inf"))
    # Taking turns lets all of them meet a quiet moment on a shared machine.
    for name in [*calls] * TURNS:
        progress(f"step: {name}")
        report = run([*calls[name], AMAZON.path, *AMAZON.files()]).report()
        steps[name] = min(steps[name], report["median_seconds"])
    ours = STEPS_IN_AN_EPOCH * steps.pop("gnn")
    rows = [
        speed_row("an epoch", ours, f"PyTorch, {way}", STEPS_IN_AN_EPOCH * seconds, 5)
        for way, seconds in steps.items()
    ]

    def default_run(model: str) -> Finished:
        progress(f"the default run of {model}")
        gnn = program(args.bin_dir, "gnn")
        return run([gnn, "train", *AMAZON.flags(), "--model", model, "--no-newest", "-q"])

    def peak_row(finished: Finished) -> Row:
        peak, is_small = f"{finished.peak_bytes / 1e6:.0f} MB", finished.peak_bytes <= MOST_BYTES
        return Row("its peak", peak, target="≤ 2 GB", met=is_small)

    whole, theirs = default_run("disenhan"), torch_step(data_file("gowalla", "train.txt"), "coo")
    epoch = theirs["median_seconds"] * theirs["steps_per_epoch"]
    authors = "a Gowalla epoch of LightGCN's authors"
    rows.append(speed_row("the default run", whole.seconds, authors, epoch, 1))
    rows.append(peak_row(whole))
    for model in RIVALS:
        rival = default_run(model)
        rows += [speed_row(model, rival.seconds, "disenhan", whole.seconds, 0.5), peak_row(rival)]
    print(f"{race_table(rows)}\n\n{processor()}; {', '.join(packages)}.")
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    exit_with(main)
