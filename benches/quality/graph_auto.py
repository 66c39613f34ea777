"""Tests `auto` on graphs of several kinds, with no flag beyond the files.

    GNN_DATA=DIR python -m benches.quality.graph_auto [--only nodes links graphs tuned]

Nodes are tested on three splits, or with three seeds on a citation graph's public split. `tuned`
takes a few minutes, and runs only if it is named. Exits with status 1 if a figure misses its floor.
"""

import random
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from benches.common.citations import classify
from benches.common.harness import (
    Command,
    argument_parser,
    data_file,
    data_folder,
    exit_with,
    program,
    progress,
    run,
)
from benches.common.tables import markdown, processor, verdict

CITATIONS = {"cora": 0.835, "citeseer": 0.715, "pubmed": 0.795}
OTHERS = {
    "minesweeper": ("auc", 0.93),
    "chameleon-filtered": ("accuracy", 0.42),
    "texas": ("accuracy", 0.80),
    "actor": ("accuracy", 0.35),
    "reddit-anomalies": ("auc", 0.69),
}
LINKS = {"USAir": 0.96, "Router": 0.94, "PB": None, "Celegans": None, "cora": None}
GRAPHS = {"MUTAG": None, "PROTEINS": 0.738, "ENZYMES": 0.66}
# How many times one run of gcn `auto` may take on Pubmed.
MOST_TIMES = 30


def with_split(name: str, split: int) -> Command:
    """The arguments of gnn for one of a graph's given splits."""
    flags = {"--features": "features", "--labels": "labels", "--split-file": f"split{split}"}
    paths = {flag: min((data_folder() / name).glob(f"{stem}.*")) for flag, stem in flags.items()}
    files = [f"{flag}={path}" for flag, path in paths.items()]
    return ["classify", data_file(name, "edges.csv"), *files]


@dataclass
class Bench:
    gnn: Path
    has_missed: bool = False

    def report(self, call: Command) -> dict[str, Any]:
        progress(f"{call[0]} {call[1]}")
        return run([self.gnn, *call, "--json", "-q"]).report()

    def judged(self, text: str, is_met: bool) -> str:
        self.has_missed |= not is_met
        return f"{text}: {verdict(is_met)}"

    def cell(self, reports: list[dict[str, Any]], metric: str, floor: float | None) -> str:
        value = mean(report["metrics"][metric] for report in reports)
        if floor is None:
            return f"{value:.3f}"
        return self.judged(f"{value:.3f}, at least {floor}", value >= floor)

    def nodes(self) -> str:
        rows = []
        for name, floor in CITATIONS.items():
            report = self.report([*classify(name), "--runs=3"])
            rows.append((name, "accuracy", self.cell([report], "accuracy", floor)))
        for name, (metric, floor) in OTHERS.items():
            reports = [self.report(with_split(name, split)) for split in range(3)]
            rows.append((name, metric, self.cell(reports, metric, floor)))
        auto, gcn = (
            run([self.gnn, *classify("pubmed"), f"--model={model}", "-q"]).seconds
            for model in ("auto", "gcn")
        )
        times = self.judged(f"{auto / gcn:.0f}, at most {MOST_TIMES}", auto <= MOST_TIMES * gcn)
        return markdown(("Nodes", "Metric", "auto"), [*rows, ("pubmed", "times gcn's time", times)])

    def found(self, path: Path, model: str) -> int:
        """How many of the 100 best pairs are edges, when a tenth of those are hidden."""
        pairs = {frozenset(line.split()[:2]) for line in path.read_text().splitlines()}
        edges = sorted(sorted(pair) for pair in pairs if len(pair) == 2)
        random.Random(0).shuffle(edges)
        hidden, known = edges[: len(edges) // 10], edges[len(edges) // 10 :]
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "edges.txt"
            file.write_text("".join(f"{one} {other}\n" for one, other in known))
            rows = self.report(["link", file, "-k100", f"--model={model}"])["rows"]
        return sum(sorted((row["source"], row["target"])) in hidden for row in rows)

    def links(self) -> str:
        rows, sums = [], [0, 0]
        for name, floor in LINKS.items():
            place = (name, "edges.tsv") if name == "cora" else ("link-graphs", f"{name}.txt")
            path = data_file(*place)
            ours, theirs = (self.found(path, model) for model in ("auto", "resource-allocation"))
            sums = [sums[0] + ours, sums[1] + theirs]
            reports = [self.report(["link", path, "-k0"])]
            figures = (self.cell(reports, "auc", floor), self.cell(reports, "mrr", None))
            rows.append((name, self.judged(str(ours), ours >= theirs), str(theirs), *figures))
        total = self.judged(str(sums[0]), sums[0] >= 1.2 * sums[1])
        header = ("Links", "Found by auto", "By resource allocation", "AUC", "MRR")
        return markdown(header, [*rows, ("all", total, str(sums[1]), "", "")])

    def graphs(self) -> str:
        rows = []
        for name, floor in GRAPHS.items():
            report = self.report(["classify-graphs", data_file(name, f"{name}_A.txt").parent])
            seconds = f"{sum(report['seconds'].values()):.1f} s"
            rows.append((name, self.cell([report], "accuracy", floor), seconds))
        return markdown(("Whole graphs", "Accuracy", "Time"), rows)

    def tuned(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder) / "best.toml"
            self.report(["tune", *with_split("minesweeper", 0), "--budget=2m", "--out", config])
            calls = [
                [*with_split("minesweeper", split), f"--config={config}"] for split in range(3)
            ]
            auc = self.cell([self.report(call) for call in calls], "auc", 0.97)
        return markdown(("Tuned", "AUC"), [("minesweeper", auc)])


def main() -> int:
    parser, parts = argument_parser(__doc__), ("nodes", "links", "graphs", "tuned")
    parser.add_argument("--only", nargs="+", choices=parts, metavar="PART", help="%(choices)s")
    args = parser.parse_args()
    bench = Bench(program(args.bin_dir, "gnn"))
    for part in args.only or parts[:3]:
        print(getattr(bench, part)(), end="\n\n", flush=True)
    print(f"{processor()}.")
    return int(bench.has_missed)


if __name__ == "__main__":
    exit_with(main)
