"""Times the top 20 unseen items of every user, from random 64-column factors.

The fastest settings depend on the processor, so a trial on a few users picks them first.
"""

import argparse
import json
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from benches.peers.lists import read_lists
from benches.peers.timing import time_rounds

K = 20
DIM = 64
TRIAL_USERS = 1024
ROUNDS = 3

# Gives the best items of the first so many users.
Ranker = Callable[[int], np.ndarray]


def torch_rankers(seen: sparse.csr_matrix, users: np.ndarray, items: np.ndarray) -> list[Ranker]:
    """One for each number of users scored at once."""
    # Each library is imported only for its own turn, so that their thread pools never meet.
    import torch

    left, right = torch.from_numpy(users), torch.from_numpy(items).T
    rows, columns = (torch.from_numpy(ids.astype(np.int64)) for ids in seen.tocoo().coords)

    def rank(block: int, count: int) -> np.ndarray:
        # One buffer for all blocks, since a fresh one costs a page fault every 4 KiB.
        buffer = torch.empty(block, len(items))
        best = []
        for first in range(0, count, block):
            end = min(first + block, count)
            scores = torch.mm(left[first:end], right, out=buffer[: end - first])
            known = slice(seen.indptr[first], seen.indptr[end])
            scores[rows[known] - first, columns[known]] = -math.inf
            best.append(torch.topk(scores, K).indices)
        return torch.cat(best).numpy()

    return [partial(rank, block) for block in (64, 256, 1024)]


def implicit_rankers(seen: sparse.csr_matrix, users: np.ndarray, items: np.ndarray) -> list[Ranker]:
    """With BLAS on one thread, as implicit advises, and on all of them."""
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    # The constructor warns if it finds BLAS threaded.
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors=DIM)
    model.user_factors = users
    model.item_factors = items

    def rank(blas_threads: int | None, count: int) -> np.ndarray:
        with threadpool_limits(blas_threads, "blas"):
            return model.recommend(np.arange(count), seen[:count], N=K)[0]

    return [partial(rank, threads) for threads in (1, None)]


LIBRARIES = {"torch": torch_rankers, "implicit": implicit_rankers}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("library", choices=LIBRARIES)
    args = parser.parse_args()

    seen = read_lists(args.train)
    random = np.random.default_rng(0)
    users = random.normal(size=(seen.shape[0], DIM)).astype(np.float32)
    items = random.normal(size=(seen.shape[1], DIM)).astype(np.float32)

    def trial(ranker: Ranker) -> float:
        few = partial(ranker, min(TRIAL_USERS, len(users)))
        return time_rounds(few, warm_up=0, rounds=3)["best_seconds"]

    fastest = min(LIBRARIES[args.library](seen, users, items), key=trial)
    print(json.dumps(time_rounds(partial(fastest, len(users)), warm_up=0, rounds=ROUNDS)))


if __name__ == "__main__":
    main()
