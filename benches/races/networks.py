"""Races 200 epochs of GCN and GAT against PyTorch, on Cora and Pubmed, and deep on minesweeper.

    pip install -r benches/requirements.txt
    GNN_DATA=DIR python -m benches.races.networks

An epoch is a training step and a validation pass. gnn's time also holds the preparation of its
matrices, which the peers do before their clocks start. Exits with status 1 if a target is missed.
"""

import sys
from dataclasses import replace
from statistics import median

from benches.common.citations import citation_files, classify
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

# Each way of peers/torch_nodes.py, with its name, its repeats, and how many times as fast to be.
PEERS = (
    ("geometric", "PyTorch Geometric", 1, 10),
    ("sparse", "PyTorch, sparse", 3, 3),
    ("pruned", "PyTorch, sparse and pruned", 3, None),
)


def main() -> int:
    args = argument_parser(__doc__).parse_args()
    gnn, packages = program(args.bin_dir, "gnn"), versions(("torch", "torch-geometric"))
    rows = []
    for name in ("cora", "pubmed"):
        for model in ("gcn", "gat"):
            call: Command = [gnn, *classify(name), "--model", model, "--epochs=200", "--json", "-q"]
            reports = [run(call).report() for _ in range(5)]
            ours = median(report["seconds"]["train"] for report in reports)
            for way, peer, repeats, least in PEERS:
                progress(f"{name}, {model}: {peer}")
                call = [sys.executable, "-m", "benches.peers.torch_nodes", way, model]
                theirs = [run([*call, *citation_files(name)]).report() for _ in range(repeats)]
                seconds = median(report["seconds"] for report in theirs)
                row = speed_row(f"{model} on {name}", ours, peer, seconds, least)
                ours_text = f"{row.ours} ({reports[0]['metrics']['accuracy']:.3f})"
                theirs_text = f"{row.theirs} ({theirs[0]['accuracy']:.3f})"
                rows.append(replace(row, ours=ours_text, theirs=theirs_text))
    names = ("edges.csv", "features.csv", "labels.csv", "split0.csv")
    edges, features, labels, split = files = [data_file("minesweeper", name) for name in names]
    call = [
        gnn,
        "classify",
        edges,
        "--features",
        features,
        "--labels",
        labels,
        "--split-file",
        split,
    ]
    flags = ["--model=deep", "--aggregation=symmetric", "--no-baseline", "--json", "-q"]
    ours = run([*call, *flags]).report()["seconds"]["train"]
    call = [sys.executable, "-m", "benches.peers.torch_deep", *files, "32", "10", "300"]
    seconds = run(call, keep_memory=True).report()["seconds"]
    rows.append(speed_row("deep on minesweeper", ours, "PyTorch Geometric", seconds, 5))
    print(race_table(rows))
    print(f"\n{processor()}; {', '.join(packages)}. In brackets, one seed's test accuracy.")
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    exit_with(main)
