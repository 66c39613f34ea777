"""Embeds the public graphs with default settings, and prints how well the vectors predict labels.

    GNN_DATA=DIR python -m benches.quality.graphs

Exits with status 1 if a method misses a floor. Needs only Python's standard library.
"""

import tempfile
from pathlib import Path

from benches.common.harness import argument_parser, data_file, exit_with, program, progress, run
from benches.common.tables import markdown, processor, verdict

GRAPHS = {
    "blogcatalog": ("edges.csv", "group-edges.csv"),
    "ppi-homo-sapiens": ("edges.tsv", "labels.tsv"),
}
# Each method with its flags, and its floor for micro-F1 on BlogCatalog.
METHODS = {
    "netmf": 0.375,
    "netmf --window 1": None,
    "spectral": None,
    "prone": 0.345,
    "deepwalk": 0.345,
    "node2vec --p 0.25 --q 0.25": 0.345,
}


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=GRAPHS, metavar="NAME", help="%(choices)s")
    args = parser.parse_args()
    gnn = program(args.bin_dir, "gnn")
    files = {name: [data_file(name, file) for file in GRAPHS[name]] for name in args.only or GRAPHS}

    rows, missed = [], False
    with tempfile.TemporaryDirectory() as folder:
        vectors = Path(folder, "vectors.npy")
        for name, (edges, labels) in files.items():
            for method, least in METHODS.items():
                progress(f"{name}: {method}")
                took = run(
                    [gnn, "embed", edges, "-q", "--out", vectors, "--method", *method.split()]
                )
                probe = run([gnn, "probe", vectors, "--labels", labels, "--json", "-q"]).report()
                micro, macro = (probe["metrics"][key] for key in ("micro_f1", "macro_f1"))
                floor = ""
                if least and name == "blogcatalog":
                    floor = f"≥ {least}: {verdict(micro >= least)}"
                    missed |= micro < least
                figures = (f"{micro:.4f}", f"{macro:.4f}", f"{took.seconds:.1f}")
                rows.append((name, f"`{method}`", *figures, floor))
    print(markdown(("Graph", "Method", "Micro-F1", "Macro-F1", "Seconds", "Floor"), rows))
    print(f"\n{processor()}. Seconds run from process start to exit.")
    return int(missed)


if __name__ == "__main__":
    exit_with(main)
