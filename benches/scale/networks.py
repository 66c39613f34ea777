"""sage, auto and link on a synthetic graph: a million nodes, ten million edges, 64 features.

    pip install numpy
    python -m benches.scale.networks

Degrees have a long tail. Each node has one of ten labels, which most of its neighbours share and
its features only hint at. Half of the nodes are labelled. Exits with status 1 past 2 GB
for sage, or 3 GB for the others.
"""

import multiprocessing
import tempfile
from pathlib import Path

from benches.common.harness import Command, argument_parser, exit_with, program, progress, run
from benches.common.tables import markdown, processor, verdict

SIZES = (100_000, 1_000_000)
CLASSES, FEATURES, MOST_BYTES = 10, 64, 2e9
MOST_FOR_AUTO = 3e9


def generate(folder: Path, nodes: int) -> None:
    import numpy as np

    random, edges = np.random.default_rng(1), 10 * nodes
    sources = random.integers(nodes, size=edges * 51 // 50)
    classes = np.where(random.random(len(sources)) < 0.6, sources, random.permutation(sources))
    targets = (random.random(len(sources)) ** 2 * (nodes // CLASSES)).astype(int) * CLASSES
    pairs = np.sort([sources, targets + classes % CLASSES], axis=0)
    keys = np.unique((pairs[0] * nodes + pairs[1])[pairs[0] != pairs[1]])
    np.savetxt(
        folder / "edges.tsv", np.c_[np.divmod(random.permutation(keys)[:edges], nodes)], "%d"
    )
    labels = np.arange(nodes) % CLASSES
    centres = 0.15 * random.standard_normal((CLASSES, FEATURES), np.float32)
    noise = random.standard_normal((nodes, FEATURES), np.float32)
    np.save(folder / "features.npy", centres[labels] + noise)
    known = random.permutation(nodes)[: nodes // 2]
    np.savetxt(folder / "labels.tsv", np.c_[known, labels[known]], "%d")


def main() -> int:
    gnn, rows = program(argument_parser(__doc__).parse_args().bin_dir, "gnn"), []
    others, has_missed = [], False
    for nodes in SIZES:
        with tempfile.TemporaryDirectory() as name:
            progress(f"{nodes} nodes")
            folder = Path(name)
            # In a process of its own, since a child's peak memory starts at its parent's.
            with multiprocessing.Pool(1) as pool:
                pool.apply(generate, (folder, nodes))
            files: Command = [folder / "edges.tsv", "--features", folder / "features.npy"]
            flags = ["--model=sage", "--dim=64", "--batch=1024", "--epochs=3", "--json", "-q"]
            took = run([gnn, "classify", *files, "--labels", folder / "labels.tsv", *flags])
            labelled: Command = ["classify", *files, "--labels", folder / "labels.tsv"]
            for call, metric in ((labelled, "accuracy"), (["link", *files], "auc")):
                auto = run([gnn, *call, "--json", "-q"])
                peak = (
                    f"{auto.peak_bytes / 1e6:.0f} MB: {verdict(auto.peak_bytes <= MOST_FOR_AUTO)}"
                )
                figure = f"{auto.report()['metrics'][metric]:.3f}"
                others.append((f"{nodes:,}", str(call[0]), f"{auto.seconds:.0f} s", figure, peak))
                has_missed |= auto.peak_bytes > MOST_FOR_AUTO
        report = took.report()
        seconds = (report["seconds"]["read"], report["seconds"]["train"] / 3, took.seconds)
        accuracies = (f"{of['metrics']['accuracy']:.3f}" for of in (report, report["baseline"]))
        peak = f"{took.peak_bytes / 1e6:.0f} MB: {verdict(took.peak_bytes <= MOST_BYTES)}"
        rows.append((f"{nodes:,}", *(f"{time:.1f} s" for time in seconds), *accuracies, peak))
    print(markdown(("Nodes", "Reading", "An epoch", "In all", "Accuracy", "MLP's", "Peak"), rows))
    print(f"\n{markdown(('Nodes', 'auto', 'In all', 'Accuracy or AUC', 'Peak'), others)}")
    print(f"\n{processor()}.")
    return int(has_missed or took.peak_bytes > MOST_BYTES)


if __name__ == "__main__":
    exit_with(main)
