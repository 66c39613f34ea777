"""Reads `user item item ...` lines whose ids count from zero."""

import gzip
from pathlib import Path

import numpy as np
from scipy import sparse


def read_lists(path: Path) -> sparse.csr_matrix:
    """Users by items, with a one for each pair in the file."""
    users: list[int] = []
    items: list[int] = []
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt") as text:
        for line in text:
            if line.strip():
                user, *seen = map(int, line.split())
                users += [user] * len(seen)
                items += seen
    # As booleans, repeated pairs add up to one.
    return sparse.csr_matrix((np.ones(len(users), bool), (users, items))).astype(np.float32)
