"""Prints gnn's largest differences from NetworkX, SciPy and scikit-learn.

    pip install -r benches/requirements-graphs.txt
    GNN_DATA=DIR python -m benches.races.graph_checks

The graphs are the karate club, Cora, and a synthetic weighted, directed one with dead ends.
Exits with status 1 if any difference passes 1e-5.
"""

import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from scipy import linalg, sparse
from sklearn.cluster import DBSCAN

from benches.common.harness import (
    Command,
    argument_parser,
    data_file,
    exit_with,
    program,
    progress,
    run,
)
from benches.common.tables import markdown, versions

TOLERANCE = 1e-5
EIGENVALUES = 100


@dataclass
class Case:
    """A graph, and the same graph as a file."""

    gnn: Path
    graph: Any
    edges: Path

    def rows(self, command: str, *flags: str | Path) -> list[dict[str, Any]]:
        directed = ["--directed"] if self.graph.is_directed() else []
        call: Command = [self.gnn, command, self.edges, *directed, *flags, "--json", "--quiet"]
        return list(run(call).report()["rows"])

    def page_rank(self) -> Iterator[float]:
        for sources in ([], list(self.graph)[:2]):
            jumps = dict.fromkeys(sources, 1) or None
            known = nx.pagerank(self.graph, personalization=jumps, tol=1e-14, max_iter=1000)
            rows = self.rows("rank", *(["--from", *sources] if sources else []))
            found = {row["node"]: row["score"] for row in rows}
            yield from (found[node] - score for node, score in known.items())

    def laplacians(self) -> dict[str, Any]:
        both_ways = nx.MultiGraph()
        both_ways.add_nodes_from(self.graph)
        both_ways.add_edges_from(self.graph.edges(data=True))
        return {
            "plain": nx.laplacian_matrix(both_ways).astype(float),
            "symmetric": nx.normalized_laplacian_matrix(both_ways),
        }

    def eigenvalues(self) -> Iterator[float]:
        count = min(EIGENVALUES, len(self.graph))
        for kind, matrix in self.laplacians().items():
            rising = linalg.eigvalsh(matrix.toarray())
            for known, end in ((rising, []), (rising[::-1], ["--largest"])):
                rows = self.rows("spectrum", "--laplacian", kind, "-k", str(count), *end)
                yield from np.array([row["eigenvalue"] for row in rows]) - known[:count]

    def heat(self) -> Iterator[float]:
        values, signal = np.sin(np.arange(len(self.graph))), self.edges.with_name("signal.tsv")
        signal.write_text("".join(f"{n}\t{v}\n" for n, v in zip(self.graph, values, strict=True)))
        for kind, matrix in self.laplacians().items():
            known = sparse.linalg.expm_multiply(-2 * matrix, values)
            rows = self.rows("spectrum", "--laplacian", kind, "--signal", signal, "--heat", "2")
            found = {row["node"]: row["value"] for row in rows}
            yield from np.array([found[node] for node in self.graph]) - known

    def similarities(self) -> Iterator[float]:
        graph = self.graph.to_undirected()
        nodes = list(graph)[:34]
        pairs = [(node, other) for node in nodes for other in graph if other != node]
        scores = {
            "common-neighbors": ((u, v, len(nx.common_neighbors(graph, u, v))) for u, v in pairs),
            "jaccard": nx.jaccard_coefficient(graph, pairs),
            "adamic-adar": nx.adamic_adar_index(graph, pairs),
            "resource-allocation": nx.resource_allocation_index(graph, pairs),
        }
        for name, known in scores.items():
            rows = self.rows("similar", "--by", name, "-k", str(len(graph)), "--node", *nodes)
            found = {(row["id"], row["similar"]): row["score"] for row in rows}
            yield from (found.get((u, v), 0) - score for u, v, score in known)

    def dbscan(self) -> Iterator[float]:
        """1 for each pair of nodes that only one side puts together."""
        vectors = self.edges.with_name("vectors.npy")
        run([self.gnn, "embed", self.edges, "--method=prone", "--dim=4", "--out", vectors, "-q"])
        call: Command = [
            self.gnn,
            "cluster",
            vectors,
            "--method=dbscan",
            "--eps=0.2",
            "--json",
            "-q",
        ]
        found = np.array([row["cluster"] for row in run(call).report()["rows"]])
        known = DBSCAN(eps=0.2).fit_predict(np.load(vectors))
        yield float(((found[:, None] == found) != (known[:, None] == known)).any())


def graphs() -> dict[str, Any]:
    directed = nx.gnm_random_graph(1000, 2500, seed=1, directed=True)
    directed.remove_nodes_from(list(nx.isolates(directed)))
    draw = random.Random(1)
    nx.set_edge_attributes(directed, {e: draw.randint(1, 8) / 2 for e in directed.edges}, "weight")
    return {
        "karate": nx.relabel_nodes(nx.Graph(list(nx.karate_club_graph().edges)), str),
        "Cora": nx.read_edgelist(data_file("cora", "edges.tsv")),
        "directed, synthetic": nx.relabel_nodes(directed, str),
    }


def main() -> int:
    gnn = program(argument_parser(__doc__).parse_args().bin_dir, "gnn")
    software = versions(["networkx", "scipy", "scikit-learn"], "requirements-graphs.txt")
    checks = {
        "PageRank": Case.page_rank,
        "Eigenvalues": Case.eigenvalues,
        "Heat": Case.heat,
        "Similarities": Case.similarities,
        "DBSCAN": Case.dbscan,
    }
    worst: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, graph in graphs().items():
            progress(name)
            case = Case(gnn, graph, Path(folder, "edges.txt"))
            nx.write_edgelist(graph, case.edges)
            worst[name] = [max(map(abs, check(case))) for check in checks.values()]
    rows = ((name, *(f"{error:.0e}" for error in errors)) for name, errors in worst.items())
    print(f"{markdown(('Graph', *checks), rows)}\n\n{', '.join(software)}.")
    return int(not all(error <= TOLERANCE for errors in worst.values() for error in errors))


if __name__ == "__main__":
    exit_with(main)
