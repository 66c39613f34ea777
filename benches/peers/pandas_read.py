"""Reads a CSV of users and items with pandas on pyarrow, and factorises both columns.

python -m benches.peers.pandas_read FILE
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd


def main() -> None:
    frame = pd.read_csv(sys.argv[1], engine="pyarrow", dtype_backend="pyarrow")
    with ThreadPoolExecutor(2) as pool:
        users, items = pool.map(pd.factorize, (frame["user"], frame["item"]))
    print(json.dumps({"users": len(users[1]), "items": len(items[1])}))


if __name__ == "__main__":
    main()
