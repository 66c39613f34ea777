"""Measures lists for new users, updates, and the effect of a decay.

    GNN_DATA=DIR python -m benches.quality.shop [--only NAME...]

Exits with status 1 if a target is missed. Needs only Python's standard library.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory

from benches.common.harness import (
    Finished,
    argument_parser,
    data_file,
    exit_with,
    open_text,
    program,
    progress,
    run,
)
from benches.common.tables import markdown, processor, verdict

Pair = tuple[str, str]
# Each set's training and test files, and whether a line has all items of a user.
SETS = {
    "gowalla": ("train.txt", "test.txt", True),
    "lastfm-lightgcn": ("data1.txt", "test1.txt", False),
    "hin-amazon": ("user_item.dat", None, False),
    "ml-latest-small": ("ratings.csv", None, False),
}
# The models, and how often a tenth of the users is drawn: a small set has few in one tenth.
NEW_USERS = {
    "gowalla": (("lightgcn",), 1),
    "lastfm-lightgcn": (("lightgcn", "ngcf", "disenhan"), 3),
}
UPDATES = ("gowalla", "hin-amazon")
DECAYS = ("hin-amazon", "ml-latest-small")
HALF_LIVES = ("90d", "1y")
LEAST_FOLDED, LEAST_UPDATED, LEAST_SPEEDUP = 0.95, 0.97, 10


def pairs(path: Path, are_lists: bool) -> Iterator[Pair]:
    with open_text(path) as file:
        for user, *rest in map(str.split, file):
            yield from ((user, item) for item in (rest if are_lists else rest[:1]))


def drawn(ids: Iterable[str], share: float, random: Random) -> set[str]:
    return {one for one in sorted(set(ids)) if random.random() < share}


class Bench:
    """One set, with its rows to train on and to test on."""

    def __init__(self, gnn: Path, name: str, folder: Path) -> None:
        self.program, self.name, self.folder = gnn, name, folder
        train, test, are_lists = SETS[name]
        self.train, random = list(pairs(data_file(name, train), are_lists)), Random(1)
        if test:
            self.test = list(pairs(data_file(name, test), are_lists))
        else:
            random.shuffle(self.train)
            cut = len(self.train) // 10
            self.test, self.train = self.train[:cut], self.train[cut:]
        self.trained: dict[str, Finished] = {}

    def gnn(self, *words: str | Path) -> Finished:
        return run([self.program, *words, "--json", "--quiet"])

    def file(self, name: str, rows: Iterable[Pair]) -> Path:
        path = self.folder / f"{name}.tsv"
        path.write_text("".join(f"{user}\t{item}\n" for user, item in rows))
        return path

    def fit(self, name: str, rows: Iterable[Pair], model: str) -> Path:
        """Trains once for each name. With a test file, a run fits no second model."""
        out = self.folder / f"{name}.gnn"
        if name not in self.trained:
            progress(f"{self.name}: {name}")
            files = (self.file("rows", rows), "--test", self.file("test", self.test))
            self.trained[name] = self.gnn("train", *files, "--model", model, "--out", out)
        return out

    def recall(self, model: Path, test: Iterable[Pair], *flags: str | Path) -> float:
        report = self.gnn("evaluate", model, self.file("test", test), *flags).report()
        return float(report["metrics"]["recall@20"])

    def new_users(self, model: str, draws: int) -> list[str]:
        whole, known, folded = self.fit(model, self.train, model), [], []
        for draw in range(draws):
            new = drawn((user for user, _ in self.train), 0.1, Random(draw))
            rest = self.fit(f"{model}-{draw}", (p for p in self.train if p[0] not in new), model)
            histories = self.file("histories", (pair for pair in self.train if pair[0] in new))
            test = [pair for pair in self.test if pair[0] in new]
            known.append(self.recall(whole, test))
            folded.append(self.recall(rest, test, "--histories", histories))
        share = mean(folded) / mean(known)
        figures = [f"{mean(known):.4f}", f"{mean(folded):.4f}", f"{share:.1%}"]
        return [self.name, f"`{model}`", *figures, verdict(share >= LEAST_FOLDED)]

    def update(self) -> list[str]:
        """The new rows are those of 1.5% of the users and 1% of the items, and 2.5% of the rest."""
        random = Random(1)
        users = drawn((user for user, _ in self.train), 0.015, random)
        items = drawn((item for _, item in self.train), 0.01, random)
        new = {p for p in self.train if p[0] in users or p[1] in items or random.random() < 0.025}
        whole = self.fit("lightgcn", self.train, "lightgcn")
        old = self.fit("old", (pair for pair in self.train if pair not in new), "lightgcn")
        out = self.folder / "updated.gnn"
        took = self.gnn("update", old, self.file("new", sorted(new)), "--out", out).seconds
        before, after, best = (self.recall(model, self.test) for model in (old, out, whole))
        anew = self.trained["lightgcn"].report()["seconds"]["train"]
        is_met = after >= LEAST_UPDATED * best and anew >= LEAST_SPEEDUP * took
        return [
            self.name,
            f"{len(new) / (len(self.train) - len(new)):.1%}",
            f"{before:.4f}",
            f"{after:.4f}, {took:.1f} s",
            f"{best:.4f}, {anew:.0f} s",
            f"{after / best:.1%} in 1/{anew / took:.0f}",
            verdict(is_met),
        ]


def decay(gnn: Path, name: str) -> list[str]:
    cells = []
    for flags in [(), *(("--decay", half_life) for half_life in HALF_LIVES)]:
        progress(f"{name}: {' '.join(flags) or 'no decay'}")
        call = [gnn, "train", data_file(name, SETS[name][0]), "--split", "time", *flags]
        call += ["--model", "lightgcn", "--every-row", "--json", "--quiet"]
        newest = run([*map(str, call)]).report()["newest"]
        cells.append(newest["known_metrics"])
    counts = newest["held_out"]
    return [
        name,
        str(counts["users"] - counts["unknown_users"]),
        *(
            f"{metrics['recall@20']:.4f}, {metrics['ndcg@20']:.4f}"
            for metrics in (newest["baseline"]["known_metrics"], *cells)
        ),
    ]


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SETS, metavar="NAME", help="%(choices)s")
    parser.add_argument("--quick", action="store_true", help="only lightgcn, and no decay")
    args = parser.parse_args()
    gnn, names = program(args.bin_dir, "gnn"), args.only or list(SETS)
    folded, updated = [], []
    for name in (name for name in names if name in NEW_USERS or name in UPDATES):
        with TemporaryDirectory() as folder:
            bench = Bench(gnn, name, Path(folder))
            models, draws = NEW_USERS.get(name, ((), 0))
            folded += [
                bench.new_users(model, draws) for model in models[: 1 if args.quick else None]
            ]
            if name in UPDATES:
                updated.append(bench.update())
    decayed = [decay(gnn, name) for name in names if name in DECAYS and not args.quick]
    tables = {
        ("Data", "Model", "Trained in", "From the history", "Share", "Result"): folded,
        ("Data", "New rows", "Before", "Updated", "Trained anew", "Share", "Result"): updated,
        ("Data", "Known users", "Recently popular", "No decay", *HALF_LIVES): decayed,
    }
    print(*(markdown(*table) for table in tables.items() if table[1]), processor(), sep="\n\n")
    return int(any(verdict(False) in row for row in folded + updated))


if __name__ == "__main__":
    exit_with(main)
