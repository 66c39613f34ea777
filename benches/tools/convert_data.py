"""Writes the public files that exist only in another form into the folder of public data.

    pip install -r benches/requirements-graphs.txt
    GNN_DATA=DIR python -m benches.tools.convert_data [--planetoid CLONE] [--prone CLONE]

datasets/README.md names the two repositories and their commits.
"""

import argparse
import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benches.common.harness import BenchError, data_folder, exit_with, progress

VALIDATION_NODES = 500


class PlainUnpickler(pickle.Unpickler):
    """Builds only arrays, sparse matrices and dictionaries, since a pickle can run any code."""

    def find_class(self, module: str, name: str) -> object:
        if name == "csr_matrix":
            return sparse.csr_matrix
        if f"{module}.{name}" not in (
            "__builtin__.list",
            "collections.defaultdict",
            "numpy.core.multiarray._reconstruct",
            "numpy.dtype",
            "numpy.ndarray",
        ):
            raise BenchError(f"the file asks for {module}.{name}, which Planetoid's do not")
        return super().find_class(module.replace("__builtin__", "builtins"), name)


def write(path: Path, rows: Iterable[Iterable[object]], separator: str = "\t") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(separator.join(map(str, row)) + "\n" for row in rows).encode())
    progress(f"wrote {path}")


def planetoid(clone: Path, name: str, folder: Path) -> None:
    """Keeps Planetoid's numbers: the rows of allx, then those of tx at their places."""

    def load(part: str) -> Any:  # noqa: ANN401
        with (clone / "data" / f"ind.{name}.{part}").open("rb") as file:
            return PlainUnpickler(file, encoding="latin1").load()

    test = [int(node) for node in (clone / "data" / f"ind.{name}.test.index").read_text().split()]
    first, graph = load("allx"), load("graph")
    node_of = np.r_[np.arange(first.shape[0]), test]
    pairs = {(min(u, v), max(u, v)) for u in graph for v in graph[u] if u != v}
    write(folder / "edges.tsv", sorted(pairs))

    words = sparse.vstack([first, load("tx")]).tocoo()
    values = [np.format_float_positional(value, trim="-") for value in words.data]
    entries = sorted(zip(node_of[words.row] + 1, words.col + 1, values, strict=True))
    banner = ["%%MatrixMarket matrix coordinate real general"]
    shape = [node_of.max() + 1, words.shape[1], len(entries)]
    write(folder / "features.mtx", [banner, shape, *entries], " ")

    topics = np.r_[load("ally"), load("ty")].argmax(axis=1)
    write(folder / "labels.tsv", sorted(zip(node_of, topics, strict=True)))

    train = len(load("y"))
    parts = ["train"] * train + ["val"] * VALIDATION_NODES
    write(folder / "split.tsv", [*enumerate(parts), *((node, "test") for node in sorted(test))])


def communities(source: Path, labels: Path) -> None:
    """The source has a line of nodes for each label."""
    lines = enumerate(source.read_text().splitlines())
    write(labels, sorted((int(node), label) for label, line in lines for node in line.split()))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--planetoid", type=Path, metavar="CLONE", help="for the citation graphs")
    parser.add_argument("--prone", type=Path, metavar="CLONE", help="for ppi-homo-sapiens' labels")
    args = parser.parse_args()
    if not (args.planetoid or args.prone):
        parser.error("give --planetoid, --prone or both")
    try:
        if args.prone:
            labels = data_folder() / "ppi-homo-sapiens" / "labels.tsv"
            communities(args.prone / "data" / "PPI.cmty", labels)
        for name in ("cora", "citeseer", "pubmed") if args.planetoid else ():
            planetoid(args.planetoid, name, data_folder() / name)
    except OSError as error:
        raise BenchError(str(error)) from error
    return 0


if __name__ == "__main__":
    exit_with(main)
