"""Times repeated work, under the JSON keys that gnn-race uses."""

import statistics
import timeit
from collections.abc import Callable


def time_rounds(work: Callable[[], object], warm_up: int, rounds: int) -> dict[str, float]:
    seconds = timeit.repeat(work, number=1, repeat=warm_up + rounds)[warm_up:]
    return {"median_seconds": statistics.median(seconds), "best_seconds": min(seconds)}
