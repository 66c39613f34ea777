"""Graph learning and recommendation, from data frames to results in your own ids.

>>> model = gnn.train(orders, items=products)
>>> model.recommend(["17"], k=10, where="stock>0")

Each function runs the `gnn` command of its name, and takes that command's flags as keywords.
Wherever the command takes a file, it also takes a pandas, polars or Arrow table.
"""

from gnn._native import VERSION as __version__  # noqa: F401
from gnn.errors import (
    DataError,
    DataWarning,
    Error,
    FileError,
    MissingFileError,
    SettingError,
    TooLargeError,
    UnknownIdError,
)
from gnn.graphs import classify, embed, link, rank, tune_classify, tune_link, walk
from gnn.model import Model, load
from gnn.recommenders import compare, info, run, train, tune
from gnn.results import Embedding, Report, Result

__all__ = [
    "DataError",
    "DataWarning",
    "Embedding",
    "Error",
    "FileError",
    "MissingFileError",
    "Model",
    "Report",
    "Result",
    "SettingError",
    "TooLargeError",
    "UnknownIdError",
    "classify",
    "compare",
    "embed",
    "info",
    "link",
    "load",
    "rank",
    "run",
    "train",
    "tune",
    "tune_classify",
    "tune_link",
    "walk",
]
