"""Runs every race, or makes every table of quality, as they stand in docs/performance.md.

    GNN_DATA=DIR python benches/reproduce.py races --graph-python PATH
    GNN_DATA=DIR python benches/reproduce.py quality

The races need requirements.txt here, and requirements-graphs.txt in the other Python. Either takes
hours. Exits with status 1 if any script fails or misses a target.
"""

import subprocess
import sys

from harness import BENCHES, argument_parser, data_folder, exit_with, program, progress

PATTERNS = {
    "races": ("*race.py", "*_scale.py", "*_checks.py", "*_times.py"),
    "quality": ("*quality.py",),
}
NEED_NUMPY_1 = ("graph_race.py", "graph_checks.py")
NEEDS_A_CARD = "gpu_race.py"


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("what", choices=PATTERNS)
    parser.add_argument("--graph-python", default=sys.executable, metavar="PATH")
    args, failed = parser.parse_args(), []
    data_folder()
    program(args.bin_dir, "gnn")
    scripts = [path for pattern in PATTERNS[args.what] for path in sorted(BENCHES.glob(pattern))]
    for script in scripts:
        if script.name != NEEDS_A_CARD:
            print(f"\n## {script.name}\n", flush=True)
            python = args.graph_python if script.name in NEED_NUMPY_1 else sys.executable
            if subprocess.run([python, script, "--bin-dir", args.bin_dir]).returncode:
                failed.append(script.name)
    if failed:
        progress(f"failed, or missed a target: {', '.join(failed)}")
    return int(bool(failed))


if __name__ == "__main__":
    exit_with(main)
