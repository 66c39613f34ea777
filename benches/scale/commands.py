"""Times each command, from start to exit, on the largest public set that it takes.

    GNN_DATA=DIR python -m benches.scale.commands [--only NAME...] [--folder DIR] [--profile]

Later commands read what earlier ones wrote, so --only needs the --folder of a whole run. --profile
also prints each command's costliest functions, and needs Linux's perf.
"""

import os
import shlex
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benches.common.harness import (
    argument_parser,
    data_file,
    data_folder,
    exit_with,
    program,
    progress,
    run,
)
from benches.common.tables import markdown, processor

BLOGS = "BlogCatalog"
# A name, the data, and the words. Each {file} is one of `input_files`.
COMMANDS = (
    ("info", "Gowalla", "info {train} --lists"),
    ("train", "Gowalla", "train {train} --lists --test {test} --epochs 2 --out g.gnn"),
    ("compare", "Gowalla", "compare {train} --lists --models popular,itemknn"),
    ("tune", "Gowalla", "tune {train} --lists --model itemknn --budget 10s --out best.toml"),
    ("evaluate", "Gowalla", "evaluate g.gnn {test} --lists"),
    ("update", "Gowalla", "update g.gnn {test} --lists --out updated.gnn"),
    ("recommend --all", "Gowalla", "recommend g.gnn --all --out lists.tsv"),
    ("recommend --history", "Gowalla", "recommend g.gnn --history 1 --history 2"),
    ("similar", "Gowalla", "similar g.gnn --item 1"),
    ("predict", "Gowalla", "predict g.gnn lists.tsv --out scores.tsv"),
    ("explain", "Gowalla", "explain g.gnn --user 1 --item 1"),
    ("export", "Gowalla", "export g.gnn --out items.tsv"),
    ("train --task rating", "hin-yelp", "train {ratings} --task rating"),
    ("embed", BLOGS, "embed {blogs} --out nodes.tsv"),
    ("probe", BLOGS, "probe nodes.tsv --labels {groups} --train-share 0.5"),
    ("cluster", BLOGS, "cluster nodes.tsv -k 39"),
    ("edge-features", BLOGS, "edge-features nodes.tsv {blogs} --out edges.npy"),
    ("walk", BLOGS, "walk {blogs} --out walks.txt"),
    ("rank", BLOGS, "rank {blogs}"),
    ("spectrum", BLOGS, "spectrum {blogs}"),
    ("classify", "Pubmed", "classify {papers} --labels {topics} --features {words} --model gcn"),
    ("link", "Pubmed", "link {papers} --features {words} --model gcn"),
    ("classify-graphs", "PROTEINS", "classify-graphs {proteins} --model gin --no-attributes"),
)


def input_files() -> dict[str, Path]:
    files = {
        "train": data_file("gowalla", "train.txt"),
        "test": data_file("gowalla", "test.txt"),
        "ratings": data_file("hin-yelp", "user_business.dat"),
        "blogs": data_file("blogcatalog", "edges.csv"),
        "groups": data_file("blogcatalog", "group-edges.csv"),
        "papers": data_file("pubmed", "edges.tsv"),
        "topics": data_file("pubmed", "labels.tsv"),
        "words": data_file("pubmed", "features.mtx"),
        "proteins": data_folder() / "PROTEINS",
    }
    return {name: path.resolve() for name, path in files.items()}


def print_profile() -> None:
    report = ["perf", "report", "--stdio", "--quiet", "--sort=symbol", "--percent-limit=2.5"]
    lines = subprocess.run(report, capture_output=True, text=True, check=True).stdout.splitlines()
    progress("\n".join(line[:150].rstrip() for line in lines if line))


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=[each[0] for each in COMMANDS], metavar="NAME")
    parser.add_argument("--folder", type=Path, metavar="DIR")
    parser.add_argument("--profile", action="store_true")
    args, files, table = parser.parse_args(), input_files(), []
    gnn = program(args.bin_dir, "gnn")
    profiler = ["perf", "record", "--quiet", "--freq=1000"] if args.profile else []
    with TemporaryDirectory() as scratch:
        os.chdir(args.folder or scratch)
        for name, data, words in COMMANDS:
            if args.only and name not in args.only:
                continue
            flags = [word.format(**files) for word in shlex.split(words)]
            took = run([*profiler, gnn, *flags, "--quiet"])
            progress(f"{name}: {took.seconds:.2f} s")
            time, peak = f"{took.seconds:.2f} s", f"{took.peak_bytes / 1e6:.0f} MB"
            table.append((f"`{name}`", data, time, peak, f"{took.serial_share():.0%}"))
            if args.profile:
                print_profile()
    print(f"{markdown(('Command', 'Data', 'Time', 'Peak', 'Serial'), table)}\n\n{processor()}.")
    return 0


if __name__ == "__main__":
    exit_with(main)
