"""Synthetic shops of any size, with 20 rows to a user and 100 to an item."""

import subprocess
from pathlib import Path


def write_shop(gnn: Path, rows: int, path: Path, with_times: bool = False) -> Path:
    """Only the users and the items, unless `with_times` adds the ratings and the times."""
    sizes = [f"--users={rows // 20}", f"--items={rows // 100}", f"--interactions={rows}"]
    generate = [str(gnn), "datasets", "generate", *sizes, "--quiet"]
    columns = "-f1-" if with_times else "-f1,2"
    with subprocess.Popen(generate, stdout=subprocess.PIPE) as shop, path.open("wb") as file:
        subprocess.run(["cut", columns], stdin=shop.stdout, stdout=file, check=True)
    return path
