"""One job in each library, from pandas frames of `user` and `item` to a frame of lists.

    python -m benches.peers.whole_jobs NAME TRAIN TEST

Prints the seconds and the lines of the job, and Recall@20 from one function for all.
"""

import inspect
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from benches.common.harness import open_text

# ALS has the same settings in each library. `confidence` is what the others call alpha.


def gnn_default(train: pd.DataFrame) -> pd.DataFrame:
    import gnn

    return gnn.train(train, quiet=True).recommend(k=20)


def gnn_als(train: pd.DataFrame) -> pd.DataFrame:
    import gnn

    model = gnn.train(train, model="als", confidence=60, l2=60, shares=[100, 0, 0], quiet=True)
    return model.recommend(k=20)


def implicit_als(train: pd.DataFrame) -> pd.DataFrame:
    import numpy as np
    from implicit.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix

    rows, users = pd.factorize(train["user"])
    columns, items = pd.factorize(train["item"])
    matrix = csr_matrix((np.ones(len(train), np.float32), (rows, columns)))
    model = AlternatingLeastSquares(factors=64, regularization=60, alpha=60, random_state=1)
    model.fit(matrix, show_progress=False)
    best, _ = model.recommend(np.arange(len(users)), matrix, N=20)
    return pd.DataFrame({"user": users.repeat(20), "item": items[best.ravel()]})


def rectools_als(train: pd.DataFrame) -> pd.DataFrame:
    from implicit.als import AlternatingLeastSquares
    from rectools.dataset import Dataset
    from rectools.models import ImplicitALSWrapperModel

    rows = train.rename(columns={"user": "user_id", "item": "item_id"})
    dataset = Dataset.construct(rows.assign(weight=1.0, datetime=pd.Timestamp(0)))
    als = AlternatingLeastSquares(factors=64, regularization=60, alpha=60, random_state=1)
    model = ImplicitALSWrapperModel(als).fit(dataset)
    lists = model.recommend(rows["user_id"].unique(), dataset, k=20, filter_viewed=True)
    return lists.rename(columns={"user_id": "user", "item_id": "item"})


JOBS: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    job.__name__: job for job in (gnn_default, gnn_als, implicit_als, rectools_als)
}


def read_lists(path: Path) -> pd.DataFrame:
    """A file in which each line is a user and that user's items."""
    with open_text(path) as file:
        lines = [[int(word) for word in line.split()] for line in file]
    pairs = [(user, item) for user, *items in lines for item in items]
    return pd.DataFrame(pairs, columns=["user", "item"])


def recall(lists: pd.DataFrame, test: pd.DataFrame) -> float:
    found = test.merge(lists[["user", "item"]], how="left", indicator=True)
    return float((found["_merge"] == "both").groupby(found["user"]).mean().mean())


if __name__ == "__main__":
    job, train, test = JOBS[sys.argv[1]], read_lists(Path(sys.argv[2])), Path(sys.argv[3])
    # A first call on a few rows leaves the imports out of the time.
    job(train[:2000])
    started = time.perf_counter()
    lists = job(train)
    seconds = time.perf_counter() - started
    count = sum(bool(line.strip()) for line in inspect.getsourcelines(job)[0][1:])
    print(
        json.dumps({"seconds": seconds, "lines": count, "recall": recall(lists, read_lists(test))})
    )
