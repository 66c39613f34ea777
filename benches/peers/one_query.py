"""The exact top 20 for one query in NumPy, on one thread as in gnn.

python -m benches.peers.one_query ITEMS DIM
"""

import json
import sys
import time
from statistics import median

import numpy as np
from threadpoolctl import threadpool_limits


def main() -> None:
    items, dim = map(int, sys.argv[1:])
    random = np.random.default_rng(1)
    vectors = random.standard_normal((items, dim), dtype=np.float32)
    bias, seconds = random.standard_normal(items, dtype=np.float32), []
    with threadpool_limits(1):
        for query in vectors[:50]:
            started = time.perf_counter()
            np.argpartition(vectors @ query + bias, -20)[-20:]
            seconds.append(time.perf_counter() - started)
    print(json.dumps({"median_seconds": median(seconds)}))


if __name__ == "__main__":
    main()
