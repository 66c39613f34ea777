"""Time and peak memory on synthetic graphs of 100,000 and 1,000,000 nodes, ten edges to a node.

    python -m benches.scale.graphs [--walks N]

The graphs are those of `gnn datasets generate`, with long-tailed degrees. Memory is compared with
the graph as compressed rows of 32-bit indices, plus the method's tables, and nothing for the ids.
Needs only Python's standard library.
"""

import tempfile
from pathlib import Path

from benches.common.harness import argument_parser, exit_with, program, progress, run
from benches.common.tables import markdown, processor, verdict

SIZES = (100_000, 1_000_000)
TABLE = 128 * 4


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--walks", default="10", help="node2vec's walks from each node")
    args = parser.parse_args()
    gnn = program(args.bin_dir, "gnn")
    # Each job's call, its output, and the bytes of its tables for one node.
    jobs = (
        ("rank", "ranks.tsv", 3 * 8),
        ("embed --method prone", "vectors.npy", TABLE),
        (f"embed --p 0.25 --q 0.25 --walks {args.walks}", "vectors.npy", 2 * TABLE),
    )
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        files = {nodes: Path(folder, f"{nodes}.tsv") for nodes in SIZES}
        for nodes, file in files.items():
            sizes = (f"--users={nodes * 7 // 10}", f"--items={nodes * 3 // 10}")
            run(
                [gnn, "datasets", "generate", *sizes, f"--interactions={10 * nodes}", "--out", file]
            )
        for call, out, table_bytes in jobs:
            command, *flags = call.split()
            runs = []
            for file in files.values():
                progress(f"{call}: {file.stem} nodes")
                runs.append(run([gnn, command, file, *flags, "--out", Path(folder, out), "-q"]))
            small, large = runs
            held = SIZES[1] * (2 * 10 * 4 + 8 + table_bytes)
            times = (f"{small.seconds:.1f} s", f"{large.seconds:.1f} s")
            ratio = large.peak_bytes / held
            memory = (f"{large.peak_bytes / 1e6:.0f} MB", f"{held / 1e6:.0f} MB", f"{ratio:.2f}x")
            growth = f"{large.seconds / small.seconds:.1f}x"
            rows.append((f"`{call}`", *times, growth, *memory, verdict(ratio <= 2)))
    times_header = ("Job", "100,000 nodes", "1,000,000 nodes", "Growth")
    print(markdown((*times_header, "Peak", "Graph and tables", "Ratio", "≤ 2x"), rows))
    print(f"\n{processor()}. Seconds run from process start to exit.")
    return 0


if __name__ == "__main__":
    exit_with(main)
