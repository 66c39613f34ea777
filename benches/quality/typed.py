"""Compares the recommenders on three typed graphs, and takes DisenHAN apart on one.

    GNN_DATA=DIR python -m benches.quality.typed [--only NAME...] [--models NAME...] [--keep FILE]

Each model tries three settings on validation rows, and the best is tested with three seeds. It
takes about four hours of one core, and uses all. Needs only Python's standard library.
"""

import json
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from random import Random
from statistics import mean, stdev
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from benches.common.harness import (
    argument_parser,
    exit_with,
    open_text,
    program,
    progress,
    run,
    thread_count,
)
from benches.common.tables import markdown
from benches.common.typed_sets import AMAZON, RIVALS, SETS, TypedSet

# What each model tries beside its defaults.
TRIED = {
    "disenhan": ("--signed", "--signed --layers 1"),
    "han": ("--lr 0.03", "--lr 0.03 --dropout 0"),
    "magnn": ("--lr 0.04", "--dropout 0.3"),
    "neuacf": ("--neighbors 20", "--dropout 0.3"),
    "mcrec": ("--dropout 0.8", "--candidates 25"),
    "fmg": ("--loss squared", "--rank 64 --dim 64"),
    "gcmc": ("--dropout 0.1", "--hidden 256"),
    "sage": ("--layers 1", "--lr 0.003"),
    "lightgcn": ("--layers 2", "--relation-weight 4"),
    "lightgcn-plain": ("--layers 2", "--lr 0.01"),
    "mf": ("--dim 64", "--lr 0.01"),
    "ngcf": ("--layers 2", "--layers 1"),
    "neumf": ("--l2 0.01", "--lr 0.01"),
    "popular": (),
}
TYPED = ("disenhan", "han", *RIVALS, "sage", "lightgcn")
SEEDS = (1, 2, 3)
METRICS = ("precision@10", "recall@10", "ndcg@10")
ABLATIONS = {"aspects": (1, 2, 5, 10, 20), "layers": (1, 2, 3), "iterations": (1, 2, 5, 10)}
SHARES = (10, 25, 50, 100)

Report = dict[str, Any]
Case = TypeVar("Case")
Result = TypeVar("Result")


class Bench:
    """Runs gnn on one thread at a time, and never twice for the same result."""

    def __init__(self, gnn: Path, keep: Path | None) -> None:
        self.program, self.keep = gnn, keep
        lines = keep.read_text().splitlines() if keep and keep.exists() else []
        self.done: dict[str, Report] = dict(map(json.loads, lines))

    def gnn(self, *words: str | Path) -> Report:
        return run([self.program, *words, "--threads", "1", "--json", "--quiet"]).report()

    def once(self, name: str, work: Callable[[], Report]) -> Report:
        if name not in self.done:
            progress(name)
            self.done[name] = work()
            if self.keep:
                with self.keep.open("a") as file:
                    file.write(json.dumps([name, self.done[name]]) + "\n")
        return self.done[name]

    def validate(self, data: TypedSet, model: str, flags: str) -> Report:
        if not TRIED[model]:
            return {"settings": {}, "score": 0}
        call = ["tune", *data.flags(model in TYPED), "--model", model, *flags.split()]
        name = f"{data.name} {model} {flags}: validation"
        return self.once(name, lambda: self.gnn(*call, "--trials", "1", "--budget", "9h"))

    def temperature(self, data: TypedSet, model: str) -> str:
        """The one that the default run chooses, which spares later runs that search."""
        chosen = self.validate(data, model, "")["settings"].get("temperature")
        return f"--temperature {chosen}" if chosen else ""

    def choose(self, data: TypedSet, model: str) -> str:
        fixed, scores = self.temperature(data, model), {"": self.validate(data, model, "")["score"]}
        for flags in TRIED[model]:
            scores[flags] = self.validate(data, model, f"{flags} {fixed}")["score"]
        return max(scores, key=lambda flags: scores[flags])

    def test(self, data: TypedSet, model: str, flags: str, seed: int = 1) -> Report:
        """Under `all` and `sampled`, what `gnn evaluate` says of the rows that were set aside."""
        words = f"{flags} {self.temperature(data, model)} --seed {seed}".split()

        def work() -> Report:
            with TemporaryDirectory() as folder:
                out = Path(folder, "model.gnn")
                call = ["train", *data.flags(model in TYPED), "--model", model, *words]
                self.gnn(*call, "--no-newest", "--keep-tested", "--out", out)
                judge = ("evaluate", out, data.path, "-k", "10", "--seed", str(seed))
                return {"all": self.gnn(*judge), "sampled": self.gnn(*judge, "--negatives", "100")}

        return self.once(f"{data.name} {model} {' '.join(words)}", work)


def each(work: Callable[[Case], Result], cases: Iterable[Case]) -> list[Result]:
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, cases))


def comparison(bench: Bench, data: TypedSet, models: list[str]) -> str:
    def row(case: tuple[str, str]) -> list[str]:
        model, flags = case[0], case[1] or bench.choose(data, case[0])
        tests = [bench.test(data, model, flags, seed) for seed in SEEDS]
        cells = [f"`{model} {flags}".strip() + "`"]
        for among in ("sampled", "all"):
            figures = [[test[among]["metrics"][name] for test in tests] for name in METRICS]
            cells.append(" / ".join(f"{mean(values):.4f}" for values in figures))
        cells[-1] += f" ± {stdev(figures[-1]):.4f}"
        for groups in ("by_activity", "by_popularity"):
            least = [next(group for group in test["all"][groups] if group["to"]) for test in tests]
            cells.append(f"{mean(group['recall'] for group in least):.4f}")
        return cells

    header = (data.name, "Among 100", "Among all", "Quiet users", "Rare items")
    cases = [(model, "") for model in models]
    if "mcrec" in models:
        # With one candidate, MCRec is its cheap model in all but the first place.
        cases.append(("mcrec", "--candidates 1"))
    return markdown(header, each(row, cases))


def ablations(bench: Bench) -> str:
    def ndcg(case: tuple[str, str]) -> str:
        return f"{bench.test(AMAZON, *case)['all']['metrics']['ndcg@10']:.4f}"

    tables = []
    for name, counts in ABLATIONS.items():
        default = 2 if name == "layers" else 5
        cases = [("disenhan", "" if count == default else f"--{name} {count}") for count in counts]
        tables.append(
            markdown((f"`--{name}`", *map(str, counts)), [["NDCG@10", *each(ndcg, cases)]])
        )
    return "\n\n".join([*tables, by_share(bench)])


def thinned(folder: Path, share: int) -> tuple[Path, Path]:
    """A share of hin-amazon's earlier rows, and the newest tenth of each user's as the test."""
    with open_text(Path(AMAZON.path)) as file:
        rows, random = [line.split() for line in file], Random(1)
    random.shuffle(rows)
    rows.sort(key=lambda row: (row[0], int(row[3])))
    train, test = [], []
    for _, of_user in groupby(rows, key=lambda row: row[0]):
        lines = ["\t".join(row) + "\n" for row in of_user]
        cut = len(lines) - round(len(lines) / 10)
        train += [line for line in lines[:cut] if 100 * random.random() < share]
        test += lines[cut:]
    paths = folder / "train.tsv", folder / "test.tsv"
    for path, lines in zip(paths, (train, test), strict=True):
        path.write_text("".join(lines))
    return paths


def by_share(bench: Bench) -> str:
    def ndcg(case: tuple[str, int]) -> str:
        model, share = case
        flags = [*AMAZON.flags(model in TYPED)[1:], *bench.temperature(AMAZON, model).split()]

        def work() -> Report:
            with TemporaryDirectory() as folder:
                train, test = thinned(Path(folder), share)
                call = ["--model", model, *flags, "--no-newest", "-k", "10"]
                return bench.gnn("train", train, "--test", test, *call)

        return f"{bench.once(f'{model} on {share}%', work)['metrics']['ndcg@10']:.4f}"

    models = ("disenhan", "lightgcn", "lightgcn-plain", "mf")
    cells = iter(each(ndcg, [(model, share) for model in models for share in SHARES]))
    rows = [[f"`{model}`", *(next(cells) for _ in SHARES)] for model in models]
    return markdown(("NDCG@10 by training rows", *(f"{share}%" for share in SHARES)), rows)


def main() -> int:
    parser, names = argument_parser(__doc__), [*SETS, "ablations"]
    parser.add_argument("--only", nargs="+", choices=names, metavar="NAME", help="%(choices)s")
    parser.add_argument("--models", nargs="+", choices=TRIED, default=[*TRIED], metavar="NAME")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="keep results here, and go on")
    args = parser.parse_args()
    bench = Bench(program(args.bin_dir, "gnn"), args.keep)
    for name in args.only or names:
        table = (
            ablations(bench) if name == "ablations" else comparison(bench, SETS[name], args.models)
        )
        print(table, end="\n\n", flush=True)
    return 0


if __name__ == "__main__":
    exit_with(main)
