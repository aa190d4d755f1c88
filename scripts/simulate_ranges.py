"""How often the 95% ranges hold the truth, on simulated boards whose true ratios are known.

Each board is stored as one language of a run, so the ranges come from the same SQL as those of `compare` and `rank`.
"""

import tempfile
from dataclasses import dataclass

import click
import numpy as np

from pipeline.cli.output import print_rows
from pipeline.io.locations import Folder
from pipeline.query import load_run
from pipeline.store.manifest import Description
from pipeline.store.shards import rows_to_table
from pipeline.store.writer import write_run

# Submission i writes FACTORS[i] times a task's size, on average. All solve a task equally often.
FACTORS = np.array([0.6, 0.75, 0.85, 0.95, 1.0, 1.1, 1.25, 1.5])
A, B = 1, 5


@dataclass(frozen=True)
class World:
    tasks: int
    attempts: int
    solve_rate: float
    typical_size: int
    task_spread: float  # each spread is the sigma of a log-normal
    cell_spread: float  # of one submission at one task
    attempt_spread: float


WORLDS = {
    "12 large tasks, 4 attempts": World(12, 4, 0.5, 1500, 0.5, 0.2, 0.15),
    "34 large tasks, 4 attempts": World(34, 4, 0.5, 1500, 0.5, 0.2, 0.15),
    "30 small, skewed tasks": World(30, 1, 0.7, 15, 1.1, 0.7, 0),
    "200 small, skewed tasks": World(200, 1, 0.7, 15, 1.1, 0.7, 0),
}


def board(world, language, random):
    def noise(spread, *shape):
        return random.lognormal(-(spread**2) / 2, spread, shape)  # its mean is 1

    shape = (len(FACTORS), world.tasks, world.attempts)
    means = FACTORS[:, None, None] * world.typical_size * random.lognormal(0, world.task_spread, (world.tasks, 1))
    sizes = means * noise(world.cell_spread, *shape[:2], 1) * noise(world.attempt_spread, *shape)
    whole = np.floor(sizes + random.random(shape)).astype(int)  # rounding at random keeps the mean
    solved = random.random(shape) < world.solve_rate
    common = {"language": language, "outcome": "resolved", "status": "measured"}
    return [
        {**common, "submission": str(s), "task_id": f"t{t}", "attempt": k + 1, "net_units": int(whole[s, t, k])}
        for s, t, k in np.argwhere(solved).tolist()
    ]


def share_holding(rows, name, truth):
    held = [row[f"{name}_low"] <= truth(row) <= row[f"{name}_high"] for row in rows if row[f"{name}_low"] is not None]
    return sum(held) / len(held)


def true_peer_ratio(row):
    own = FACTORS[int(row["submission"])]
    return own / ((FACTORS.sum() - own) / (len(FACTORS) - 1))


def coverage(world, boards, seed=0, ranks=True):
    random = np.random.default_rng(seed)
    rows = [row for number in range(boards) for row in board(world, f"board{number}", random)]
    with tempfile.TemporaryDirectory() as folder:
        write_run(Folder(folder), Description(name="simulated"), [rows_to_table(rows)])
        run = load_run(folder)
        compared = run.rows("FROM comparison($a, $b)", a=str(A), b=str(B))
        never = world.tasks + 1  # where nobody has a rank, no time goes into its range
        ranked = run.rows("FROM ranking_with(min_tasks := $fewest)", fewest=0 if ranks else never)
        strict = run.rows("FROM ranking_with(strict := true, min_tasks := $never)", never=never)
    return {
        "ratio": share_holding(ranked, "ratio", true_peer_ratio),
        "strict ratio": share_holding(strict, "ratio", true_peer_ratio),
        "rank": share_holding(ranked, "rank", lambda row: int(row["submission"]) + 1) if ranks else None,
        "compare": share_holding(compared, "ratio", lambda _: FACTORS[A] / FACTORS[B]),
    }


@click.command(help=__doc__)
@click.option("--boards", default=500, show_default=True, help="Boards to simulate of each kind.")
@click.option("--seed", default=0, show_default=True)
def main(boards, seed):
    shares = {name: coverage(world, boards, seed) for name, world in WORLDS.items()}
    rows = ({"board": name, **{key: f"{share:.1%}" for key, share in row.items()}} for name, row in shares.items())
    print_rows(rows, "markdown")


if __name__ == "__main__":
    main()
