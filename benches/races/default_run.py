"""Races the default run on Gowalla against the same recipe in tuned PyTorch.

    pip install -r benches/requirements.txt
    GNN_DATA=DIR python -m benches.races.default_run [--seeds N] [--gpu]

--gpu races the wgpu backend against CUDA. It needs a build with that feature, and an NVIDIA card
with its Vulkan driver. Exits with status 1 if a target is missed.
"""

import sys
from dataclasses import replace
from statistics import mean
from typing import Any

from benches.common.harness import (
    BenchError,
    Command,
    argument_parser,
    data_file,
    exit_with,
    program,
    progress,
    run,
)
from benches.common.tables import processor, race_table, speed_row, versions

RECALL = 0.190
PEER = "PyTorch, given the hyperparameters"
# The difference between two such runs leaves out the time to start and to test.
EPOCHS = (2, 10)


def card_of(adapter: dict[str, Any]) -> str:
    """Asks in a child process, so that no CUDA context stays on the card during gnn's turn."""
    ask = "from torch import cuda; print(cuda.get_device_name() if cuda.is_available() else '')"
    card = run([sys.executable, "-c", ask]).stdout.strip()
    if adapter["is_software"] or not card:
        raise BenchError(f"both need a card; wgpu has {adapter['name']}, CUDA {card or 'none'}")
    if card not in adapter["name"]:
        progress("warning: the two may be on different cards")
    return f"wgpu on {adapter['name']}, and CUDA on {card}"


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3, metavar="N")
    parser.add_argument("--peer-epochs", type=int, default=11, metavar="N", help="the first to try")
    parser.add_argument("--gpu", action="store_true")
    args, software = parser.parse_args(), versions(("torch", "scipy"))
    train, test = data_file("gowalla", "train.txt"), data_file("gowalla", "test.txt")
    gnn: Command = [program(args.bin_dir, "gnn"), "train", train, "--lists", "--test", test]
    gnn = [*gnn, "--backend", "wgpu" if args.gpu else "flex"]
    seeds = [("--seed", str(seed)) for seed in range(1, args.seeds + 1)]

    progress("gnn")
    ours = [run([*gnn, *seed, "--json", "-q"]) for seed in seeds]
    short, long = (run([*gnn, "--epochs", str(count), "--json", "-q"]).report() for count in EPOCHS)
    epoch = (long["seconds"]["train"] - short["seconds"]["train"]) / (EPOCHS[1] - EPOCHS[0])
    serial = f"{mean(each.serial_share() for each in ours):.1%} of gnn's work is serial"
    remark = card_of(short["adapter"]) if args.gpu else serial

    peer: Command = [sys.executable, "-m", "benches.peers.torch_softmax", train, test]
    peer = [*peer, "--device", "cuda" if args.gpu else "cpu"]
    for epochs in range(args.peer_epochs, 2 * args.peer_epochs):
        progress(f"PyTorch, {epochs} epochs")
        theirs = [run([*peer, *seed, "--epochs", str(epochs)], keep_memory=True) for seed in seeds]
        their_recall = mean(each.report()["recall"] for each in theirs)
        progress(f"Recall@20 {their_recall:.4f}")
        if their_recall >= RECALL:
            break
    if epochs == args.peer_epochs:
        progress("warning: fewer epochs may be enough for the peer; lower --peer-epochs")

    recall = mean(each.report()["metrics"]["recall@20"] for each in ours)
    whole = speed_row(
        f"file to evaluated model (Recall@20 {recall:.4f}, {ours[0].peak_bytes / 1e6:.0f} MB)",
        mean(each.seconds for each in ours),
        f"{PEER}, {epochs} epochs (Recall@20 {their_recall:.4f})",
        mean(each.seconds for each in theirs),
        least=2 if args.gpu else 3,
    )
    their_epoch = mean(each.report()["epoch_seconds"] for each in theirs)
    rows = [
        replace(whole, met=whole.met and recall >= RECALL),
        speed_row(
            "an epoch of eight batches", epoch, PEER, their_epoch, least=1 if args.gpu else 3.5
        ),
    ]
    print(f"{race_table(rows)}\n\n{remark}. {processor()}; {', '.join(software)}.")
    return int(not all(row.met for row in rows))


if __name__ == "__main__":
    exit_with(main)
