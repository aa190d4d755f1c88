"""The cost of streaming a table of made-up attempts, beside only decoding the same file.

python scripts/bench_tables.py [ROWS]
"""

import csv
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from pipeline.io.config_files import config_from_manifest
from pipeline.sources import load_benchmark

TASKS = 500


def write_inputs(folder: Path, count: int) -> None:
    tasks = [{"task_id": f"t{n}", "repo": "a/b", "base_commit": "a" * 40, "language": "python"} for n in range(TASKS)]
    (folder / "tasks.json").write_text(json.dumps(tasks))
    table = pa.table(
        {
            "submission": [f"s{n // TASKS % 10}" for n in range(count)],
            "task_id": [f"t{n % TASKS}" for n in range(count)],
            "attempt": [n // (10 * TASKS) + 1 for n in range(count)],
            "patch": ["--- a/m.py\n+++ b/m.py\n" + f"+value = compute({n}, width=80)\n" * 10 for n in range(count)],
            "resolved": [n % 3 == 0 for n in range(count)],
        }
    )
    pq.write_table(table, folder / "rows.parquet")
    pyarrow.csv.write_csv(table, folder / "rows.csv")
    with (folder / "rows.jsonl").open("w") as lines:
        lines.writelines(json.dumps(row) + "\n" for batch in table.to_batches(10_000) for row in batch.to_pylist())


def only_decode(path: Path) -> int:
    if path.suffix == ".parquet":
        return sum(len(batch.to_pylist()) for batch in pq.ParquetFile(path).iter_batches(512, use_threads=False))
    with path.open(newline="") as text:
        return sum(1 for _ in (csv.DictReader(text) if path.suffix == ".csv" else map(json.loads, text)))


def measure(path: Path) -> None:
    config = {"tasks": {"source": str(path.with_name("tasks.json"))}, "submissions": [{"table": str(path)}]}
    start = time.process_time()
    count = sum(1 for _ in load_benchmark(config_from_manifest(config), cache=path.parent).attempts())
    ours, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = time.process_time()
    only_decode(path)
    ratio = ours / (time.process_time() - start)
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{path.suffix:9}{ours / count * 1e6:5.1f} us a row, {ratio:.1f} times decoding, peak {megabytes:.0f} MB")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as name,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        pool.apply(write_inputs, (Path(name), int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
        for path in sorted(Path(name).glob("rows.*")):
            pool.apply(measure, (path,))


if __name__ == "__main__":
    main()
