"""Races node2vec on BlogCatalog against PecanPy with gensim, in about three minutes.

    pip install -r benches/requirements-graphs.txt
    GNN_DATA=DIR python -m benches.races.graphs

Both take p = q = 0.25, 10 walks of 80, a window of 10 and 128 columns.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from benches.common.harness import (
    Command,
    argument_parser,
    data_file,
    exit_with,
    open_text,
    program,
    progress,
    run,
)
from benches.common.tables import Row, processor, race_table, speed_row, versions

PEER = "PecanPy and gensim"
MOST_LOSS = 0.005


def main() -> int:
    gnn = program(argument_parser(__doc__).parse_args().bin_dir, "gnn")
    software = versions(["pecanpy", "numba", "gensim"], "requirements-graphs.txt")
    source = data_file("blogcatalog", "edges.csv")
    labels = data_file("blogcatalog", "group-edges.csv")

    with tempfile.TemporaryDirectory() as folder:
        edges, ours, theirs = (Path(folder, name) for name in ("e.tsv", "ours.w2v", "theirs.w2v"))
        with open_text(source) as lines:
            edges.write_text(lines.read().replace(",", "\t"))

        def seconds(command: str, out: Path) -> float:
            call: Command = [gnn, command, edges, "--p=0.25", "--q=0.25", "--out", out, "--quiet"]
            return statistics.median(run(call).seconds for _ in range(3))

        def micro_f1(vectors: Path) -> float:
            call: Command = [gnn, "probe", vectors, "--labels", labels, "--json", "--quiet"]
            return float(run(call).report()["metrics"]["micro_f1"])

        progress("gnn")
        whole, walks = seconds("embed", ours), seconds("walk", Path(folder, "walks.tsv"))
        progress(PEER)
        peer = run([sys.executable, "-m", "benches.peers.node2vec", edges, theirs]).report()
        our_f1, their_f1 = micro_f1(ours), micro_f1(theirs)

    rows = [
        speed_row("node2vec, file to vectors", whole, PEER, sum(peer.values()), least=4),
        speed_row("its walks (gnn: file to file)", walks, "PecanPy, in memory", peer["walks"], 20),
        Row(
            "micro-F1, 10% labelled",
            f"{our_f1:.4f}",
            PEER,
            f"{their_f1:.4f}",
            target=f"at most {MOST_LOSS} lower",
            met=our_f1 >= their_f1 - MOST_LOSS,
        ),
    ]
    print(f"{race_table(rows)}\n\n{processor()}. {', '.join(software)}.")
    return 0


if __name__ == "__main__":
    exit_with(main)
