"""A standalone Spark cluster on this machine, which listens on the loopback address only."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession

HOST = "127.0.0.1"


class Cluster:
    """A master, and workers with one core and one executor each."""

    def __init__(self, folder: Path) -> None:
        with socket.create_server((HOST, 0)) as free:
            self._port = free.getsockname()[1]
        self._folder, self.url = folder, f"spark://{HOST}:{self._port}"
        self.master = self._start("master.Master", "--port", str(self._port))
        self.workers: list[subprocess.Popen[bytes]] = []
        self.session: Any = None

    def _start(self, role: str, *flags: str) -> subprocess.Popen[bytes]:
        launcher = str(Path(pyspark.__file__).parent / "bin" / "spark-class")
        call = [launcher, f"org.apache.spark.deploy.{role}", "--host", HOST, "--webui-port", "0"]
        with (self._folder / "log").open("a") as log:
            # A session of its own lets it be found and killed with its children.
            return subprocess.Popen([*call, *flags], stdout=log, stderr=log, start_new_session=True)

    def wait_for_master(self) -> None:
        while self.master.poll() is None:
            with suppress(OSError), socket.create_connection((HOST, self._port)):
                return
            time.sleep(0.2)
        raise RuntimeError(f"Spark's master ended: {(self._folder / 'log').read_text()}")

    def add_worker(self) -> None:
        folder = tempfile.mkdtemp(dir=self._folder)
        self.workers.append(self._start("worker.Worker", "--cores", "1", "-d", folder, self.url))

    @contextmanager
    def losing_a_worker(self, after_jobs: int) -> Iterator[None]:
        """Kills a worker and its executor after so many more jobs, which the block must run."""
        tracker, ended = self.session.sparkContext.statusTracker(), threading.Event()
        last, victim = max(tracker.getJobIdsForGroup(), default=0) + after_jobs, self.workers[-1]

        def watch() -> None:
            while not ended.wait(0.2):
                if max(tracker.getJobIdsForGroup()) > last:
                    return kill(self.workers.pop())
            return None

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
        if victim.returncode is None:
            raise RuntimeError("the work ended before a worker was killed")


def kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def standalone(workers: int = 2, memory: str = "1g") -> Iterator[Cluster]:
    """Starts a cluster with a session, and stops both. `memory` is the heap of each executor."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ.update(
            SPARK_LOCAL_IP=HOST,
            SPARK_LOCAL_DIRS=folder,
            SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false",
            # The master and the workers only schedule.
            SPARK_DAEMON_JAVA_OPTS="-XX:TieredStopAtLevel=1",
            PYSPARK_PYTHON=sys.executable,
        )
        cluster = Cluster(Path(folder))
        try:
            cluster.wait_for_master()
            for _ in range(workers):
                cluster.add_worker()
            settings = {
                "spark.driver.host": HOST,
                "spark.executor.memory": memory,
                "spark.cores.max": workers,
                "spark.scheduler.minRegisteredResourcesRatio": 1,
                "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
                "spark.sql.shuffle.partitions": workers,
                "spark.sql.warehouse.dir": folder,
                "spark.ui.enabled": False,
                "spark.ui.showConsoleProgress": False,
                "spark.log.level": "ERROR",
            }
            cluster.session = (
                SparkSession.builder.master(cluster.url).config(map=settings).getOrCreate()
            )
            cluster.session.sparkContext.setCheckpointDir(f"{folder}/checkpoints")
            yield cluster
        finally:
            try:
                if cluster.session:
                    cluster.session.stop()
            finally:
                for process in [*cluster.workers, cluster.master]:
                    kill(process)
