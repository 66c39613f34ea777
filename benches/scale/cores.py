"""How the default recommender and node2vec use many cores.

    GNN_DATA=DIR python -m benches.scale.cores [--runs N]

Times are the best of some runs. With 16 cores or more, the targets are speed-ups over one thread.
With fewer, the target is the share of serial work, which bounds those. Exits with status 1 if a
target is missed. Needs only Python's standard library.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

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
from benches.common.tables import markdown, processor, verdict

MANY_CORES = 16
MOST_SERIAL = 0.03


def fastest(command: Command, threads: int, runs: int) -> Finished:
    each = (run([*command, f"--threads={threads}", "--quiet"]) for _ in range(runs))
    return min(each, key=lambda took: took.seconds)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--runs", type=int, default=3, metavar="N")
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
        for work, command, least in jobs:
            progress(work)
            alone, together = (fastest(command, threads, args.runs) for threads in (1, cores))
            speedup, serial = alone.seconds / together.seconds, together.serial_share()
            is_fast = None if least is None else speedup >= least
            met = serial < MOST_SERIAL if cores < MANY_CORES else is_fast
            is_met &= met is not False
            times = (f"{took.seconds:.1f} s" for took in (alone, together))
            table.append((work, *times, f"{speedup:.2f}x", f"{serial:.1%}", verdict(met)))
    header = ("Work", "One thread", "All", "Speed-up", "Serial", "Result")
    print(f"{markdown(header, table)}\n\n{processor()}.")
    return int(not is_met)


if __name__ == "__main__":
    exit_with(main)
