"""Shows that on Spark a process's memory follows its partition and the items, not all rows.

    pip install '.[spark]'
    python -m benches.scale.spark

Trains briefly on 5 and then 20 million synthetic rows, in partitions of a million. Linux only.
Exits with status 1 if the peak of a worker's Python grows by more than a quarter, or the driver's
by more than the answers that it may collect.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

import gnn.spark
from gnn.spark._rounds import DRIVER_BYTES

from benches.common.harness import argument_parser, exit_with
from benches.common.spark import Cluster, standalone
from benches.common.tables import processor

PARTITION_ROWS, ROWS_PER_USER, ITEMS = 1_000_000, 50, 20_000
SETTINGS = {"als": {"sweeps": 1}, "lightgcn": {"epochs": 1}}


def peaks(cluster: Cluster) -> dict[str, int]:
    """The largest peak so far, in MB, of each kind of process."""
    found: dict[str, int] = {}
    sessions = [worker.pid for worker in cluster.workers]
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            pid = int(folder.name)
            if pid == os.getpid() or os.getsid(pid) in sessions:
                language = "JVM" if (folder / "comm").read_text() == "java\n" else "Python"
                kind = f"{'driver' if pid == os.getpid() else 'worker'}'s {language}"
                for size in re.findall(r"VmHWM:\s*(\d+)", (folder / "status").read_text()):
                    found[kind] = max(found.get(kind, 0), int(size) // 1000)
    return found


def main() -> int:
    argument_parser(__doc__).parse_args()
    sizes = []
    with standalone(memory="600m") as cluster:
        for rows in (5_000_000, 20_000_000):
            item = f"int(pow(pmod(xxhash64(id), 1000003) / 1000003, 3) * {ITEMS})"
            frame = cluster.session.range(rows).selectExpr(
                f"id % {rows // ROWS_PER_USER} AS user", f"{item} AS item"
            )
            for name, settings in SETTINGS.items():
                keywords = {"partitions": rows // PARTITION_ROWS, "dim": 64, **settings}
                report = gnn.spark.train(frame, model=name, quiet=True, **keywords).model.report
                seconds = [round(each["seconds"], 1) for each in report.rounds]
                print(
                    f"{rows:,} rows, {name}: {report.seconds:.0f} s; rounds {seconds}", flush=True
                )
            sizes.append(peaks(cluster))
            print(f"peaks in MB: {sizes[-1]}", flush=True)
    print(f"{processor()}.")
    (few, many), worker, driver = sizes, "worker's Python", "driver's Python"
    return int(many[worker] > 1.25 * few[worker] or many[driver] > few[driver] + DRIVER_BYTES / 1e6)


if __name__ == "__main__":
    exit_with(main)
