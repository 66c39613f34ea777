"""Races reading a large CSV into the graph against pandas, which only numbers the ids, and Parquet.

    pip install -r benches/requirements.txt
    python -m benches.races.reading [--rows N]

The rows are synthetic and in random order, with 20 to a user and 100 to an item. Exits with
status 1 if a target is missed.
"""

import multiprocessing
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benches.common.harness import BenchError, argument_parser, exit_with, program, progress, run
from benches.common.tables import Row, processor, race_table, speed_row, versions

BLOCK = 1_000_000
PREFIXES = {"numbers": ("", ""), "texts": ("u-", "sku-")}


def write_rows(path: Path, rows: int, prefixes: tuple[str, str]) -> None:
    # Imported in the child alone, since a process's peak memory passes to those that it starts.
    import numpy as np
    import pyarrow as pa
    from pyarrow import compute, csv, parquet

    random, schema = np.random.default_rng(1), pa.schema({"user": pa.string(), "item": pa.string()})
    plain = csv.WriteOptions(quoting_style="none")
    # Ids that are numbers are stored as such.
    typed = schema if any(prefixes) else pa.schema({"user": pa.int64(), "item": pa.int64()})
    with (
        csv.CSVWriter(str(path), schema, write_options=plain) as writer,
        parquet.ParquetWriter(path.with_suffix(".parquet"), typed) as columnar,
    ):
        for start in range(0, rows, BLOCK):
            columns = []
            for prefix, count, skew in zip(
                prefixes, (rows // 20, rows // 100), (1.5, 3), strict=True
            ):
                ranks = (count * random.random(min(BLOCK, rows - start)) ** skew).astype(np.int64)
                digits = pa.array(ranks * 1_000_003 % count).cast(pa.string())
                columns.append(compute.binary_join_element_wise(prefix, digits, ""))
            table = pa.table(columns, schema=schema)
            writer.write_table(table)
            columnar.write_table(table.cast(typed))


def race(gnn: Path, path: Path, kind: str) -> list[Row]:
    progress(f"reading ids that are {kind}")
    ours = run([gnn, "info", path, "--json", "--quiet"])
    theirs = run([sys.executable, "-m", "benches.peers.pandas_read", path])
    typed = run([gnn, "info", path.with_suffix(".parquet"), "--json", "--quiet"])
    for own in (ours, typed):
        if any(own.report()[key] != count for key, count in theirs.report().items()):
            raise BenchError(f"the two found different ids: {own.stdout} {theirs.stdout}")
    mine, peer = (f"{each.peak_bytes / 1e9:.2f} GB" for each in (ours, theirs))
    ratio = theirs.peak_bytes / ours.peak_bytes
    return [
        speed_row(f"ids that are {kind}", ours.seconds, "pandas", theirs.seconds, 1),
        Row("its peak", mine, "pandas", peer, f"{ratio:.2f}x", "≥ 2x", ratio >= 2),
        speed_row("the same from Parquet", typed.seconds, "gnn, from the CSV", ours.seconds, 2),
    ]


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000, metavar="N")
    args, packages, rows = parser.parse_args(), versions(("pandas", "pyarrow")), []
    gnn = program(args.bin_dir, "gnn")
    for kind, prefixes in PREFIXES.items():
        with TemporaryDirectory() as folder:
            path = Path(folder, "rows.csv")
            with multiprocessing.Pool(1) as child:
                child.apply(write_rows, (path, args.rows, prefixes))
            rows += race(gnn, path, kind)
    print(f"{race_table(rows)}\n\n{processor()}; {', '.join(packages)}.")
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    exit_with(main)
