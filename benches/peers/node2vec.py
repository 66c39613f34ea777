"""Times node2vec by PecanPy and gensim, from a tab-separated edge list to word2vec text.

Numba's time to compile is measured apart and left out of every figure.
"""

import argparse
import json
import os
import time

from gensim.models import Word2Vec
from pecanpy import pecanpy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges")
    parser.add_argument("out")
    args = parser.parse_args()
    workers = int(os.environ["NUMBA_NUM_THREADS"])

    started = time.perf_counter()
    # Its other modes keep a dense matrix or a table for each edge, and are slower on this graph.
    graph = pecanpy.SparseOTF(p=0.25, q=0.25, workers=workers, random_state=1)
    graph.read_edg(args.edges, weighted=False, directed=False)
    read = time.perf_counter() - started

    def walk(count: int, length: int) -> tuple[list[list[str]], float]:
        started = time.perf_counter()
        return graph.simulate_walks(count, length), time.perf_counter() - started

    # Every call compiles afresh, and the first also starts Numba.
    walk(1, 1)
    _, compiling = walk(1, 1)
    # PecanPy counts steps, so these walks have 80 nodes.
    walks, walking = walk(10, 79)

    started = time.perf_counter()
    model = Word2Vec(
        walks, vector_size=128, window=10, min_count=0, sg=1, workers=workers, epochs=1
    )
    model.wv.save_word2vec_format(args.out)
    learning = time.perf_counter() - started
    print(json.dumps({"read": read, "walks": walking - compiling, "skip_gram": learning}))


if __name__ == "__main__":
    main()
