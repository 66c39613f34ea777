"""Tests the default model, and lightgcn, on the newest tenth of sets with times.

    GNN_DATA=DIR python -m benches.quality.future [--only NAME...]

Exits with status 1 if the default is not `auto` or does not beat lightgcn. Needs only Python's
standard library.
"""

from pathlib import Path

from benches.common.harness import argument_parser, data_file, exit_with, program, progress, run
from benches.common.tables import markdown, processor, verdict

SETS = {"hin-amazon": "user_item.dat", "ml-100k": "u.data"}


def measure(gnn: Path, name: str) -> list[str]:
    progress(name)
    call = [str(gnn), "train", str(data_file(name, SETS[name])), "--json", "--quiet"]
    default = run(call).report()
    lightgcn = run([*call, "--model", "lightgcn", "--split", "time"]).report()
    newest = default["newest"]
    columns = [each["known_metrics"] for each in (newest["baseline"], lightgcn, default)]
    return [
        name,
        str(newest["held_out"]["users"] - newest["held_out"]["unknown_users"]),
        *(f"{metrics['recall@20']:.4f}, {metrics['ndcg@20']:.4f}" for metrics in columns),
        verdict(default["model"] == "auto" and columns[2]["ndcg@20"] > columns[1]["ndcg@20"]),
    ]


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SETS, metavar="NAME", help="%(choices)s")
    args = parser.parse_args()
    rows = [measure(program(args.bin_dir, "gnn"), name) for name in args.only or SETS]
    header = ("Data", "Known users", "`recently-popular`", "`lightgcn`", "`auto`", "Result")
    print(markdown(header, rows), processor(), sep="\n\n")
    return int(any(verdict(False) in row for row in rows))


if __name__ == "__main__":
    exit_with(main)
