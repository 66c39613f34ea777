"""Fits and tests a model that needs no gradients: implicit's, or a graph filter on SciPy.

    python -m benches.peers.direct als|itemknn|gfcf|chebycf TRAIN TEST

The filters rank every eighth user, and that time is multiplied by eight.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from benches.peers.lists import read_lists

K, STRIDE, BLOCK = 20, 8, 64
# The polynomial in I - 2P and the power of the degrees around it; the rank, its weight and power.
FILTERS = {
    "gfcf": ([0.5, -0.5], 0.0, 256, 0.3, 0.5),
    "chebycf": ([0.5, -0.49268, 0, -0.03233, 0, 0.02112, 0, -0.00111], 0.4, 512, 0.2, 0.4),
}

# From users to their best unseen items.
Ranker = Callable[[np.ndarray], np.ndarray]


def fit_implicit(name: str, seen: sparse.csr_matrix) -> Ranker:
    from implicit.cpu.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import CosineRecommender
    from threadpoolctl import threadpool_limits

    # implicit has threads of its own, and advises against those of BLAS beneath them.
    with threadpool_limits(1, "blas"):
        if name == "als":
            model = AlternatingLeastSquares(64, 30, alpha=30, iterations=15, random_state=0)
        else:
            model = CosineRecommender(K=200)
        model.fit(seen, show_progress=False)
    return lambda users: model.recommend(users, seen[users].astype(float), N=K)[0]


def fit_filter(name: str, seen: sparse.csr_matrix) -> Ranker:
    coefficients, power, rank, weight, its_power = FILTERS[name]
    of_users, of_items = (np.maximum(seen.getnnz(axis), 1).astype(np.float32) for axis in (1, 0))
    by_user = sparse.csr_matrix(seen.multiply(of_users[:, None] ** -0.5).multiply(of_items**-0.5))
    by_item, degrees = by_user.T.tocsr(), of_items[:, None]
    axes = svds(by_user, rank, random_state=0, return_singular_vectors="vh")[2].T
    lowered, lifted = np.ascontiguousarray(axes / degrees**its_power), axes * degrees**its_power

    def rank_block(users: np.ndarray) -> np.ndarray:
        rows = seen[users]
        terms = [rows.T.toarray(order="C") / degrees**power]
        total = coefficients[0] * terms[0]
        for coefficient in coefficients[1:]:
            spread = terms[-1] - 2 * (by_item @ (by_user @ terms[-1]))
            terms = [terms[-1], 2 * spread - terms[0] if len(terms) > 1 else spread]
            if coefficient:
                total += coefficient * terms[-1]
        scores = weight * (rows @ lowered) @ lifted.T + (total * degrees**power).T
        scores[rows.nonzero()] = -np.inf
        return np.argpartition(scores, -K)[:, -K:]

    return lambda users: np.vstack([*map(rank_block, np.array_split(users, len(users) // BLOCK))])


def main() -> None:
    name, (seen, held) = sys.argv[1], (read_lists(Path(path)) for path in sys.argv[2:])
    fit, stride = (fit_filter, STRIDE) if name in FILTERS else (fit_implicit, 1)
    users, started = np.flatnonzero(held.getnnz(1))[::stride], time.perf_counter()
    ranker, fitted = fit(name, seen), time.perf_counter()
    lists, ranked = ranker(users), time.perf_counter()
    found = (
        np.isin(held[user].indices, top).mean() for user, top in zip(users, lists, strict=True)
    )
    seconds = {"fit": fitted - started, "rank": stride * (ranked - fitted)}
    print(json.dumps(seconds | {"recall": np.fromiter(found, float).mean()}))


if __name__ == "__main__":
    main()
