"""Times Surprise's SVD or SVD++ with its default settings, and tests it.

python -m benches.peers.surprise_factors mf|svdpp TRAIN TEST
"""

import json
import sys
import time

from surprise import SVD, Dataset, Reader, SVDpp, accuracy
from surprise.model_selection import PredefinedKFold


def main() -> None:
    name, *files = sys.argv[1:]
    folds = Dataset.load_from_folds(
        [tuple(files)], Reader(line_format="user item rating timestamp")
    )
    train, test = next(PredefinedKFold().split(folds))
    model = SVD(random_state=1) if name == "mf" else SVDpp(random_state=1, cache_ratings=True)
    started = time.perf_counter()
    model.fit(train)
    seconds = time.perf_counter() - started
    print(json.dumps({"seconds": seconds, "rmse": accuracy.rmse(model.test(test), verbose=False)}))


if __name__ == "__main__":
    main()
