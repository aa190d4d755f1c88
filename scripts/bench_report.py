"""Times `parsimony report` on a made-up board whose attempts have files, definitions and flags, and weighs it."""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from parsimony.core.measurement import ROLES
from pipeline.io.locations import Folder
from pipeline.model.benchmark import HUMAN
from pipeline.store.manifest import Description
from pipeline.store.shards import rows_to_table
from pipeline.store.writer import write_run

ROWS_IN_A_SHARD = 20_000


def made_up_rows(submissions: int, tasks: int) -> Iterator[dict[str, Any]]:
    dice = random.Random(0)
    skill = {f"20250101_some-agent_some-model-{number}": dice.uniform(0.3, 0.85) for number in range(submissions)}
    for task in range(tasks):
        size = dice.lognormvariate(3, 1)
        paths = [f"project/package_{dice.randrange(99)}/module_{dice.getrandbits(24):x}.py" for _ in range(6)]
        names = [f"SomeClass{dice.getrandbits(16):x}.some_method_{dice.getrandbits(24):x}" for _ in range(8)]
        for submission, chance in {HUMAN: 0, **skill}.items():
            files: list[dict[str, Any]] = [
                {"path": path, "net_units": round(size * dice.lognormvariate(0, 0.7))}
                for path in dice.sample(paths, dice.randint(1, 3))
            ]
            net = sum(file["net_units"] for file in files)
            definitions = [
                {
                    "path": file["path"],
                    "name": name,
                    "change": dice.choice(["new", "edited", "edited"]),
                    "net_units": units,
                }
                for file in files
                for name, units in zip(dice.sample(names, 2), split(file["net_units"], 2, dice), strict=True)
            ]
            roles = [
                {"role": role, "net_units": units}
                for role, units in zip(ROLES, split(net, len(ROLES), dice), strict=True)
            ]
            scratch = [{"path": f"test_{dice.getrandbits(32):x}.py", "excluded_because": "name"}] * dice.randint(0, 1)
            flags = ["hardcoded_test_input"] * (dice.random() < 0.03)
            yield {
                "submission": submission,
                "task_id": f"example__project-{task}",
                "attempt": 1,
                "language": "python",
                "repo": f"example/project-{task % 12}",
                "outcome": "resolved" if dice.random() < chance else "failed",
                "status": "measured",
                "repairs": ["short_context"] * (dice.random() < 0.1),
                "net_units": net,
                "units_added": net + task % 7,
                "units_deleted": task % 7,
                "complexity_delta": dice.randint(0, 5),
                "net_units_guarded": net,
                "cost_usd": dice.random(),
                "files": files + scratch,
                "definitions": definitions,
                "roles": roles,
                "duplicated_units": dice.randint(0, net) * (dice.random() < 0.1),
                "flags": flags,
                "flags_unchecked": [],
                "flag_details": [{"flag": flag, "path": paths[0], "line": 1, "reason": "made up"} for flag in flags],
            }


def split(units: int, parts: int, dice: random.Random) -> list[int]:
    return [high - low for low, high in pairwise([0, *sorted(dice.randint(0, units) for _ in range(parts - 1)), units])]


def timed(*arguments: str) -> tuple[float, float]:
    """The wall and CPU seconds of one command, from the start of its process."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-m", "pipeline", *arguments], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=35)
    parser.add_argument("--tasks", type=int, default=500)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the run and the page here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run, page = ((options.keep or Path(scratch)) / name for name in ("run", "index.html"))
        rows = made_up_rows(options.submissions, options.tasks)
        shards = iter(lambda: list(islice(rows, ROWS_IN_A_SHARD)), [])
        write_run(Folder(run), Description(name="made-up"), map(rows_to_table, shards))
        _, rank_cpu = timed("rank", str(run))
        wall, cpu = timed("report", str(run), "--out", str(page))
        print(
            f"{options.submissions} submissions x {options.tasks:,} tasks: {page.stat().st_size / 1e6:.2f} MB "
            f"in {wall:.1f} s ({cpu:.1f} s of CPU, {cpu / rank_cpu:.1f} times that of `rank`)"
        )


if __name__ == "__main__":
    main()
