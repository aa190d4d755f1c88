"""Times short commands against only importing the libraries that they cannot do without.

The sides take turns. A time is the median CPU time of a process and its children, such as git.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import PARSIMONY

ROUNDS = 21
LIGHT, HEAVY = "import click, pygit2, rapidfuzz", "import duckdb, pyarrow.parquet"


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def write_one_line_branch(folder: str) -> None:
    def git(*arguments: str) -> None:
        subprocess.run(["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@x", *arguments], check=True)

    git("init", "-q")
    for branch, value in (("main", "x"), ("work", "x + 1")):
        git("checkout", "-qb", branch)
        Path(folder, "app.py").write_text(f"def f(x):\n    return {value}\n")
        git("add", ".")
        git("commit", "-qm", branch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="the run to rank")
    run = parser.parse_args().run
    with tempfile.TemporaryDirectory() as repo:
        write_one_line_branch(repo)
        for arguments, imports in ((["--help"], LIGHT), (["measure", "--repo", repo], LIGHT), (["rank", run], HEAVY)):
            sides = [*PARSIMONY, *arguments], [sys.executable, "-c", imports]
            rounds = [[cpu_seconds(side) for side in sides] for _ in range(1 + ROUNDS)][1:]  # one writes bytecode
            ours, base = (1000 * statistics.median(side) for side in zip(*rounds, strict=True))
            ratio = statistics.median(one / other for one, other in rounds)  # neighbours see the same machine
            print(f"{arguments[0]:8} {ours:4.0f} ms, {ratio:.2f} times the {base:.0f} ms of {imports}")


if __name__ == "__main__":
    main()
