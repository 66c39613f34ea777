"""The time and the quality of commands under two budgets, and under none.

    GNN_DATA=DIR python -m benches.scale.budgets

Exits with status 1 if a command takes over a tenth longer than its budget. Needs only Python's
standard library.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benches.common.citations import citation_files
from benches.common.harness import (
    Command,
    argument_parser,
    data_file,
    exit_with,
    program,
    progress,
    run,
)
from benches.common.shops import write_shop
from benches.common.tables import markdown, processor, verdict

TOLERANCE = 1.1


def jobs(gnn: Path, folder: Path) -> list[tuple[str, Command, str, tuple[int, int]]]:
    """Each one's name, command, metric and budgets in seconds."""
    train, test = data_file("gowalla", "train.txt"), data_file("gowalla", "test.txt")
    gowalla: Command = ["train", train, "--lists", "--test", test]
    shop = write_shop(gnn, 10_000_000, folder / "shop.tsv")
    edges, features, labels, _ = citation_files("pubmed")
    pubmed: Command = [edges, "--features", features, "--save", folder / "graph.gnn"]
    blogs = data_file("blogcatalog", "edges.csv")
    return [
        ("`train` on Gowalla", gowalla, "recall@20", (2, 5)),
        ("`train --model auto` on Gowalla", [*gowalla, "--model=auto"], "recall@20", (10, 30)),
        ("`train` on 10 million synthetic rows", ["train", shop], "recall@20", (15, 40)),
        ("`classify` on Pubmed", ["classify", *pubmed, "--labels", labels], "accuracy", (2, 8)),
        ("`link --model gcn` on BlogCatalog", ["link", blogs, "--model=gcn"], "auc", (3, 10)),
    ]


def main() -> int:
    args, table, is_met = argument_parser(__doc__).parse_args(), [], True
    gnn = program(args.bin_dir, "gnn")
    with TemporaryDirectory() as folder:
        for name, command, metric, budgets in jobs(gnn, Path(folder)):
            progress(name)
            flags = [*([f"--budget={seconds}s"] for seconds in budgets), []]
            runs = [run([gnn, *command, *own, "--json", "--quiet"]) for own in flags]
            met = all(
                took.seconds <= TOLERANCE * most for took, most in zip(runs, budgets, strict=False)
            )
            is_met &= met
            cells = (
                f"{took.report()['metrics'][metric]:.4f} in {took.seconds:.1f} s" for took in runs
            )
            table.append((name, metric, f"{budgets[0]} s, {budgets[1]} s", *cells, verdict(met)))
    header = ("Job", "Metric", "Budgets", "Short", "Long", "None", "Result")
    print(f"{markdown(header, table)}\n\n{processor()}.")
    return int(not is_met)


if __name__ == "__main__":
    exit_with(main)
