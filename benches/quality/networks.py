"""Tests the graph networks on public data with default settings, as means of ten seeds.

    GNN_DATA=DIR python -m benches.quality.networks [--only nodes depth links graphs] [--quick]

Exits with status 1 if a figure misses its floor. Needs only Python's standard library.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
from benches.common.tables import markdown, processor, verdict

CITATIONS = ("cora", "citeseer", "pubmed")
# Each model's floors for accuracy on those.
NODES: dict[str, tuple[float, ...]] = {
    "mlp": (),
    "gcn": (0.810, 0.700, 0.785),
    "gat": (0.820, 0.710, 0.775),
    "cheb": (0.795,),
    "sage": (),
    "ppnp": (),
    "appnp": (0.828, 0.710, 0.790),
    "gcnii": (0.845,),
}
# The slowest models are tested on the first set alone.
SLOW = ("ppnp", "gcnii")
DEPTHS = (2, 4, 8, 16, 32)
REMEDIES = (
    "--model gcn",
    "--node-dropout 0.2",
    "--edge-dropout 0.5",
    "--edge-dropout 0.5 --edge-dropout-per layer",
    "--pair-norm",
    "--residual",
)
GRAPHS = {"MUTAG": 0.82, "PROTEINS": 0.72}


@dataclass
class Bench:
    gnn: Path
    is_quick: bool
    has_missed: bool = False

    def report(self, call: Command, runs: int = 10) -> dict[str, Any]:
        progress(" ".join(word.parent.name if isinstance(word, Path) else word for word in call))
        return run([self.gnn, *call, f"--runs={runs}", "--json", "-q"]).report()

    def cell(self, report: dict[str, Any], metric: str, floor: float | None = None) -> str:
        mean = report["metrics"][metric]
        text = f"{mean:.3f} ± {report['std'][metric]:.3f}"
        if floor is None:
            return text
        self.has_missed |= mean < floor
        return f"{text} (≥ {floor}: {verdict(mean >= floor)})"

    def nodes(self) -> str:
        names, rows = CITATIONS[: 1 if self.is_quick else 3], []
        for model in ("gcn", "gat", "appnp") if self.is_quick else NODES:
            floors, cells = dict(zip(names, NODES[model], strict=False)), [f"`{model}`"]
            for name in names[:1] if model in SLOW else names:
                runs = 3 if model == "gcnii" else 10
                report = self.report([*classify(name), "--model", model], runs)
                cells.append(self.cell(report, "accuracy", floors.get(name)))
            rows.append(cells + [""] * (1 + len(names) - len(cells)))
        return markdown(("Model", *names), rows)

    def depth(self) -> str:
        def cell(flags: str, layers: int) -> str:
            call = [*classify("cora"), *flags.split(), f"--layers={layers}", "--smoothness"]
            report = self.report(call)
            last_hidden = report["smoothness"][-2]["distance"]
            return f"{report['metrics']['accuracy']:.3f} ({last_hidden:.2f})"

        rows = [(f"`{flags}`", *(cell(flags, layers) for layers in DEPTHS)) for flags in REMEDIES]
        return markdown(("Cora: accuracy (smoothness)", *map(str, DEPTHS)), rows)

    def links(self) -> str:
        edges, features, *_ = citation_files("cora")
        rows: list[tuple[str, ...]] = []
        for model in ("gcn",) if self.is_quick else ("gat", "sage", "appnp", "gcn"):
            report = self.report(["link", edges, "--features", features, "--model", model, "-k0"])
            auc = self.cell(report, "auc", 0.9 if model == "gcn" else None)
            rows.append((f"`{model}`", auc, self.cell(report, "ap")))
        for baseline in report["baselines"]:
            figures = (f"{baseline['metrics'][key]:.3f}" for key in ("auc", "ap"))
            rows.append((baseline["model"], *figures))
        return markdown(("Links on Cora", "AUC", "Average precision"), rows)

    def graphs(self) -> str:
        names, rows = list(GRAPHS)[: 1 if self.is_quick else 2], []
        slack = 0.03 if self.is_quick else 0
        for model in ("gin",) if self.is_quick else ("gin", "gcn", "gat", "sage"):
            cells = [f"`{model}`"]
            for name in names:
                folder = data_file(name, f"{name}_A.txt").parent
                runs = 10 if model == "gin" and not self.is_quick else 1
                report = self.report(
                    ["classify-graphs", folder, "--model", model, "--no-attributes"], runs
                )
                floor = GRAPHS[name] - slack if model == "gin" else None
                cells.append(self.cell(report, "accuracy", floor))
            rows.append(cells)
        return markdown(("Whole graphs", *names), rows)


def main() -> int:
    parser, parts = argument_parser(__doc__), ("nodes", "depth", "links", "graphs")
    parser.add_argument("--only", nargs="+", choices=parts, metavar="PART", help="%(choices)s")
    parser.add_argument(
        "--quick", action="store_true", help="a few models on Cora, and one seed on MUTAG"
    )
    args = parser.parse_args()
    bench = Bench(program(args.bin_dir, "gnn"), args.quick)
    for part in args.only or (part for part in parts if part != "depth" or not args.quick):
        print(getattr(bench, part)(), end="\n\n", flush=True)
    print(f"{processor()}.")
    return int(bench.has_missed)


if __name__ == "__main__":
    exit_with(main)
