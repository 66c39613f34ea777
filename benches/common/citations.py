"""The files of the three citation graphs."""

from pathlib import Path

from benches.common.harness import data_file

FILES = ("edges.tsv", "features.mtx", "labels.tsv", "split.tsv")


def citation_files(name: str) -> list[Path]:
    return [data_file(name, file) for file in FILES]


def classify(name: str) -> list[str | Path]:
    """The arguments of gnn for the standard split."""
    edges, features, labels, split = citation_files(name)
    files: list[str | Path] = ["--features", features, "--labels", labels, "--split-file", split]
    return ["classify", edges, *files, "--no-baseline"]
