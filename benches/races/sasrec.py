"""Races sasrec against SASRec+ in tuned PyTorch, to the peer's NDCG@10 on MovieLens 1M.

    pip install -r benches/requirements.txt
    GNN_DATA=DIR python -m benches.races.sasrec [--peer-epochs N] [--rectools-python PATH]

Times are those of a whole process. With a Python that has `rectools[torch]==0.19.0`, RecTools
trains for five times as long as gnn took, and must stay below its NDCG. Exits with status 1 if a
target is missed.
"""

import sys
from dataclasses import replace

from benches.common.harness import (
    Command,
    argument_parser,
    data_file,
    exit_with,
    program,
    progress,
    run,
)
from benches.common.tables import processor, race_table, speed_row, versions

PROTOCOL = "--model sasrec --ordered --keep-tested -k 10 --json --quiet"


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--peer-epochs", type=int, default=8, metavar="N")
    parser.add_argument("--rectools-python", metavar="PATH")
    args, software = parser.parse_args(), versions(("torch",))
    rows = data_file("ml-1m-sequences", "ml-1m.txt")
    gnn: Command = [program(args.bin_dir, "gnn"), "train", rows, *PROTOCOL.split()]

    progress("PyTorch")
    peer: Command = [sys.executable, "-m", "benches.peers.torch_sasrec", rows]
    theirs = run([*peer, "--epochs", str(args.peer_epochs)], keep_memory=True)

    wanted, epochs = theirs.report()["ndcg"], max(1, args.peer_epochs // 2)
    while True:
        progress(f"gnn, {epochs} epochs")
        ours = run([*gnn, "--epochs", str(epochs)])
        ndcg = ours.report()["metrics"]["ndcg@10"]
        if ndcg >= wanted or ours.seconds > theirs.seconds:
            break
        epochs += max(1, epochs // 2)
    row = speed_row(
        f"{epochs} epochs (NDCG@10 {ndcg:.4f}, {ours.peak_bytes / 1e6:.0f} MB)",
        ours.seconds,
        f"PyTorch, {args.peer_epochs} epochs (NDCG@10 {wanted:.4f})",
        theirs.seconds,
        least=3,
    )
    table = [replace(row, met=row.met and ndcg >= wanted)]
    if args.rectools_python:
        progress("RecTools")
        peer = [args.rectools_python, "-m", "benches.peers.rectools_sasrec", rows]
        theirs = run([*peer, "--seconds", str(5 * ours.seconds)], keep_memory=True)
        reached = theirs.report()["ndcg"]
        row = speed_row(
            "", ours.seconds, f"RecTools, stopped at NDCG@10 {reached:.4f}", theirs.seconds, least=5
        )
        table.append(replace(row, met=row.met and reached <= ndcg))
    print(f"{race_table(table)}\n\n{processor()}; {', '.join(software)}.")
    return int(not all(row.met for row in table))


if __name__ == "__main__":
    exit_with(main)
