"""Measures what the content of items adds, and the typed models on the same sparse sets.

    GNN_DATA=DIR python -m benches.quality.content [--only NAME...] [--tables NAME...]

Exits with status 1 if a target is missed. Needs only Python's standard library.
"""

import csv
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import log2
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
Lists = dict[str, list[str]]
AMAZON = {"amazon-beauty": "Beauty", "amazon-toys": "Toys_and_Games"}
LEAST_COLD_RECALL = {"amazon-beauty": 0.25, "amazon-toys": 0.245, "citeulike-t": 0.35}
LEAST_KEPT, MOST_LOST, LEAST_GAIN, LEAST_RARE_GAIN, MOST_TIME = 0.15, 0.05, 0.08, 0.3, 1.5
PLAIN = ("mf --loss bpr --lr 0.01 --l2 0.01", "mf", "lightgcn")
TYPED = (
    "disenhan",
    "disenhan --layers 1 --signed",
    "disenhan --layers 1 --signed --aspects 1",
    "lightgcn",
)
K = 20


def lines(name: str, file: str) -> list[list[str]]:
    with open_text(data_file(name, file)) as text:
        return [line.split() for line in text]


def load(name: str) -> tuple[list[Pair], list[list[str]]]:
    """The pairs, and the item table with its header."""
    if name in AMAZON:
        pairs = [
            (user, item) for user, *items in lines(name, f"{AMAZON[name]}.txt") for item in items
        ]
        with open_text(data_file(name, "items.csv")) as text:
            return pairs, list(csv.reader(text))
    words, table = (
        [" ".join(word) for word in lines(name, "vocabulary.dat")],
        [["item", "description"]],
    )
    for item, (_, *cells) in enumerate(lines(name, "mult.dat")):
        counts = (map(int, cell.split(":")) for cell in cells)
        table.append([str(item), "".join(f"{words[word]} " * count for word, count in counts)])
    users = enumerate(lines(name, "users.dat"))
    return [(str(user), item) for user, (_, *items) in users for item in items], table


def hold_out(pairs: Sequence[Pair]) -> tuple[list[Pair], list[Pair]]:
    """Takes a tenth of the pairs, and never a user's first."""
    random, seen = Random(0), set()
    parts: tuple[list[Pair], list[Pair]] = ([], [])
    for pair in pairs:
        parts[pair[0] in seen and random.random() < 0.1].append(pair)
        seen.add(pair[0])
    return parts


def judge(lists: Lists, test: Iterable[Pair]) -> tuple[float, float]:
    """Recall and NDCG, over the users that have a list."""
    wanted, recalls, ndcgs = defaultdict(set), [], []
    for user, item in test:
        wanted[user].add(item)
    for user in wanted.keys() & lists.keys():
        hits = [place for place, item in enumerate(lists[user]) if item in wanted[user]]
        ideal = sum(1 / log2(place + 2) for place in range(min(K, len(wanted[user]))))
        recalls.append(len(hits) / len(wanted[user]))
        ndcgs.append(sum(1 / log2(place + 2) for place in hits) / ideal)
    return mean(recalls), mean(ndcgs)


class Bench:
    def __init__(self, gnn: Path, name: str, folder: Path) -> None:
        self.program, self.name, self.folder = gnn, name, folder
        self.pairs, self.table = load(name)
        self.items = self.file("items", self.table)

    def file(self, name: str, rows: Iterable[Sequence[str]]) -> Path:
        path = self.folder / f"{name}.csv"
        with path.open("w", newline="") as text:
            csv.writer(text).writerows(rows)
        return path

    def train(self, pairs: list[Pair], *flags: str | Path) -> Finished:
        progress(f"{self.name}: train {' '.join(map(str, flags))}")
        rows, model = self.file("rows", [("user", "item"), *pairs]), self.folder / "model.gnn"
        return run([self.program, "train", rows, *flags, "--out", model, "--json", "--quiet"])

    def lists(self, *flags: str | Path) -> Lists:
        out, lists = self.folder / "lists.csv", defaultdict(list)
        call = ["recommend", str(self.folder / "model.gnn"), "--all", "-k", str(K), "--quiet"]
        run([self.program, *call, *flags, "--out", out])
        with out.open() as text:
            for row in csv.DictReader(text):
                lists[row["user"]].append(row["item"])
        return lists

    def cold(self) -> list[str]:
        ids = [row[0] for row in self.table[1:]]
        new = set(Random(0).sample(ids, len(ids) // 5))
        train, known = hold_out([pair for pair in self.pairs if pair[1] not in new])
        test = [pair for pair in self.pairs if pair[1] in new]
        self.train(train, "--items", self.items)
        allowed = self.file("new", [["item"], *([item] for item in sorted(new))])
        alone, together = judge(self.lists("--allow", allowed), test)[0], self.lists()
        kept = judge(together, test)[0] / alone
        lost = 1 - judge(together, known)[0] / judge(self.lists("--deny", allowed), known)[0]
        is_met = alone >= LEAST_COLD_RECALL[self.name] and kept >= LEAST_KEPT and lost <= MOST_LOST
        return [self.name, f"{alone:.3f}", f"{kept:.0%}", f"{lost:.1%}", verdict(is_met)]

    def known(self) -> list[str]:
        train, test = hold_out(self.pairs)
        counts = Counter(item for _, item in train)
        rare = set(sorted(counts, key=counts.__getitem__)[: len(counts) // 4])
        of_rare, figures = [pair for pair in test if pair[1] in rare], []
        for flags in ((), ("--items", self.items)):
            seconds, lists = self.train(train, *flags).seconds, self.lists()
            figures.append((judge(lists, test)[1], judge(lists, of_rare)[0], seconds))
        ndcg, recall, time = (after / before for before, after in zip(*figures, strict=True))
        is_met = ndcg >= 1 + LEAST_GAIN and recall >= 1 + LEAST_RARE_GAIN and time <= MOST_TIME
        cells = (f"{figures[0][at]:.4f}, {figures[1][at]:.4f}" for at in (0, 1))
        return [self.name, *cells, f"{time:.2f}", verdict(is_met)]

    def typed(self) -> list[str]:
        with open_text(data_file(self.name, f"{AMAZON[self.name]}_item2attributes.json")) as text:
            pairs = [(item, str(one)) for item, some in json.load(text).items() for one in some]
        relation = (
            f"--relation=item:has:attribute={self.file('has', [('item', 'attribute'), *pairs])}"
        )
        calls = [call.split() for call in PLAIN] + [[*call.split(), relation] for call in TYPED]
        calls.append(["lightgcn", f"--items={self.items}"])
        reports = (
            self.train(self.pairs, "--keep-tested", "--model", *call).report() for call in calls
        )
        return [self.name, *(f"{report['metrics']['ndcg@20']:.4f}" for report in reports)]


HEADERS = {
    "cold": ("Data", "Among new items", "Kept among all", "Lost by known items", "Result"),
    "known": ("Data", "NDCG@20", "Recall@20 of rare items", "Time", "Result"),
    "typed": ("Data", *PLAIN, *(f"{call}, typed" for call in TYPED), "lightgcn, content"),
}


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=LEAST_COLD_RECALL, default=LEAST_COLD_RECALL)
    parser.add_argument("--tables", nargs="+", choices=HEADERS, default=HEADERS)
    args = parser.parse_args()
    tables = defaultdict(list)
    for name in args.only:
        with TemporaryDirectory() as folder:
            bench = Bench(program(args.bin_dir, "gnn"), name, Path(folder))
            for table in (table for table in args.tables if table == "cold" or name in AMAZON):
                tables[HEADERS[table]].append(getattr(bench, table)())
    print(*(markdown(*table) for table in tables.items()), processor(), sep="\n\n")
    return int(any(verdict(False) in row for rows in tables.values() for row in rows))


if __name__ == "__main__":
    exit_with(main)
