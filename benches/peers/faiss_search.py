"""The top 20 by Faiss, with the fewest probes that reach a recall of 0.95 for the timed users.

python -m benches.peers.faiss_search MODEL

It gets gnn's way of scaling the bias, and of clustering by distance while probing by inner product.
With its own clustering, an eighth of the lists is not enough. It need not leave out seen items.
"""

import json
import sys
import time
import timeit
from statistics import median
from typing import TypeAlias

import faiss
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Vectors: TypeAlias = NDArray[np.float32]
LISTS, K = 4096, 20
INDEXES = {"IVF, Flat": "Flat", "IVF, PQ fast scan, refined": "PQ33x4fs,RFlat"}


def read(path: str) -> tuple[Vectors, Vectors]:
    """A thousand queries and the items, with the bias as a column, padded to an even width."""
    with safe_open(path, "np") as file:
        users, items, bias = (
            file.get_tensor(f"serving.{name}") for name in ("users", "items", "bias")
        )
    users, listable = users[:: len(users) // 1000], np.isfinite(bias)
    unit = float(np.sqrt(np.mean(users**2)))
    queries = np.c_[users, np.full(len(users), unit), np.zeros(len(users))]
    points = np.c_[items, (bias - bias[listable].mean()) / unit, np.zeros(len(items), np.float32)]
    return queries.astype(np.float32), points[listable].astype(np.float32)


def search(codes: str, queries: Vectors, points: Vectors, centroids: Vectors) -> dict[str, float]:
    index = faiss.index_factory(points.shape[1], f"IVF{LISTS},{codes}", faiss.METRIC_INNER_PRODUCT)
    inverted, space = faiss.extract_index_ivf(index), faiss.ParameterSpace()
    by_distance, by_product = faiss.IndexFlatL2(points.shape[1]), faiss.IndexFlatIP(points.shape[1])
    by_distance.add(centroids)
    by_product.add(centroids)
    inverted.own_fields, inverted.quantizer = False, by_distance
    index.train(points[::20])
    index.add(points)
    inverted.quantizer = by_product
    exact = faiss.knn(queries, points, K, faiss.METRIC_INNER_PRODUCT)[1]

    def timed() -> dict[str, float]:
        rounds = timeit.repeat(lambda: index.search(queries, K), repeat=9, number=1)
        in_bulk, seconds = median(rounds) / len(queries), []
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        for query in queries[:300]:
            started = time.perf_counter()
            index.search(query[None], K)
            seconds.append(time.perf_counter() - started)
        faiss.omp_set_num_threads(threads)
        return {"one": median(seconds), "in_bulk": in_bulk}

    results = []
    for refinement in (
        [",k_factor_rf=4", ",k_factor_rf=10", ",k_factor_rf=30"] if "RFlat" in codes else [""]
    ):
        for probes in np.geomspace(8, LISTS // 8, 30).astype(int):
            space.set_index_parameters(index, f"nprobe={probes}{refinement}")
            if (
                index.search(queries, K)[1][:, :, None] == exact[:, None]
            ).sum() >= 0.95 * exact.size:
                results.append(timed() | {"probes": int(probes)})
                break
    return min(results, key=lambda result: result["one"])


def main() -> None:
    queries, points = read(sys.argv[1])
    clusters = faiss.Kmeans(points.shape[1], LISTS, niter=10, max_points_per_centroid=48)
    clusters.train(points)
    results = {
        name: search(codes, queries, points, clusters.centroids) for name, codes in INDEXES.items()
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
