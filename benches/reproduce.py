"""Runs every race, or makes every table of quality, as they stand in docs/performance.md.

    GNN_DATA=DIR python -m benches.reproduce races --graph-python PATH
    GNN_DATA=DIR python -m benches.reproduce quality

The races need requirements.txt and this project with its extra `spark` here, and
requirements-graphs.txt in the other Python. Either takes hours.
Exits with status 1 if any script fails or misses a target.
"""

import subprocess
import sys
from pkgutil import iter_modules

from benches.common.harness import (
    BENCHES,
    argument_parser,
    data_folder,
    exit_with,
    program,
    progress,
)

FOLDERS = {"races": ("races", "scale"), "quality": ("quality",)}
NEED_NUMPY_1 = ("benches.races.graphs", "benches.races.graph_checks")


def scripts(folder: str) -> list[str]:
    """Every module in these folders is a script; what they share is in `common`."""
    return [f"benches.{folder}.{each.name}" for each in iter_modules([str(BENCHES / folder)])]


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("what", choices=FOLDERS)
    parser.add_argument("--graph-python", default=sys.executable, metavar="PATH")
    args, failed = parser.parse_args(), []
    data_folder()
    program(args.bin_dir, "gnn")
    for script in (script for folder in FOLDERS[args.what] for script in scripts(folder)):
        print(f"\n## {script}\n", flush=True)
        python = args.graph_python if script in NEED_NUMPY_1 else sys.executable
        if subprocess.run([python, "-m", script, "--bin-dir", args.bin_dir]).returncode:
            failed.append(script)
    if failed:
        progress(f"failed, or missed a target: {', '.join(failed)}")
    return int(bool(failed))


if __name__ == "__main__":
    exit_with(main)
