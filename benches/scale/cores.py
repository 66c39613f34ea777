"""How the default recommender, node2vec and some other jobs use many cores.

    GNN_DATA=DIR python -m benches.scale.cores [--runs N] [--others]

Times are the best of some runs. With 16 cores or more, the targets are speed-ups over one thread.
With fewer, the target is the share of serial work, which bounds those. --others measures jobs that
have no target. Exits with status 1 if a target is missed.
Needs only Python's standard library.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benches.common.citations import citation_files
from benches.common.harness import (
    BenchError,
    Command,
    Finished,
    argument_parser,
    data_file,
    exit_with,
    program,
    progress,
    run,
    thread_count,
)
from benches.common.shops import write_shop
from benches.common.tables import markdown, processor, verdict

MANY_CORES = 16
MOST_SERIAL = 0.03


def fastest(command: Command, threads: int, runs: int) -> Finished:
    each = (run([*command, f"--threads={threads}", "--quiet"]) for _ in range(runs))
    return min(each, key=lambda took: took.seconds)


def other_jobs(gnn: Path, folder: Path) -> list[tuple[str, Command]]:
    large, small = (
        write_shop(gnn, rows, folder / f"{rows}.tsv", with_times=True)
        for rows in (20_000_000, 2_000_000)
    )
    edges, features, labels, _ = citation_files("pubmed")
    blogs, ratings = (
        data_file("blogcatalog", "edges.csv"),
        data_file("hin-yelp", "user_business.dat"),
    )
    classify: Command = [gnn, "classify", edges, "--features", features, "--labels", labels]
    return [
        ("reading 20 million rows", [gnn, "info", large]),
        ("`mf` on 2 million ratings", [gnn, "train", small, "--task=rating"]),
        (
            "`bayesian-fm` on hin-yelp",
            [gnn, "train", ratings, "--task=rating", "--model=bayesian-fm", "--epochs=50"],
        ),
        ("`link` on BlogCatalog", [gnn, "link", blogs]),
        ("`link --model gcn` on BlogCatalog", [gnn, "link", blogs, "--model=gcn", "--epochs=50"]),
        ("`classify --model gcn` on Pubmed", [*classify, "--model=gcn"]),
        ("`classify` on Pubmed", classify),
    ]


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--runs", type=int, default=3, metavar="N")
    parser.add_argument("--others", action="store_true")
    args, cores, table, is_met = parser.parse_args(), thread_count(), [], True
    if cores == 1:
        raise BenchError("this needs at least two cores")
    gnn, blogs = program(args.bin_dir, "gnn"), data_file("blogcatalog", "edges.csv")
    train, test = data_file("gowalla", "train.txt"), data_file("gowalla", "test.txt")
    default: Command = [gnn, "train", train, "--lists", "--test", test, "--json"]
    with TemporaryDirectory() as folder:
        # The work, its command, and the least speed-up on many cores.
        jobs: list[tuple[str, Command, int | None]] = [
            ("the default run on Gowalla", default, None),
            ("20 epochs on Gowalla", [*default, "--epochs=20"], 9),
            ("node2vec on BlogCatalog", [gnn, "embed", blogs, "--out", Path(folder, "n.npy")], 11),
        ]
        if args.others:
            jobs = [(work, command, None) for work, command in other_jobs(gnn, Path(folder))]
        for work, command, least in jobs:
            progress(work)
            alone, together = (fastest(command, threads, args.runs) for threads in (1, cores))
            speedup, serial = alone.seconds / together.seconds, together.serial_share()
            is_fast = None if least is None else speedup >= least
            met = serial < MOST_SERIAL if cores < MANY_CORES and not args.others else is_fast
            is_met &= met is not False
            times = (f"{took.seconds:.1f} s" for took in (alone, together))
            table.append((work, *times, f"{speedup:.2f}x", f"{serial:.1%}", verdict(met)))
    header = ("Work", "One thread", "All", "Speed-up", "Serial", "Result")
    print(f"{markdown(header, table)}\n\n{processor()}.")
    return int(not is_met)


if __name__ == "__main__":
    exit_with(main)
