"""Times the first fetch of 2,500 and of 10,000 base commits of one made-up repository, as a run reads them.

Prints CPU seconds, git's included, and their ratio, which is 4 if the cost is linear.
"""

import os
import subprocess
import tempfile
from pathlib import Path

from pipeline.repos.clones import CloneCache

SIZES, COMMITS_PER_READ = (2_500, 10_000), 64


def make_repository(path: Path, count: int) -> dict[str, list[str]]:
    """Each commit changes one of 200 files. Returns that file, by commit."""
    files = [f"package{number % 10}/module{number % 200}.py" for number in range(count)]
    stream = "".join(
        f"commit refs/heads/main\ncommitter A <a@example.com> {number} +0000\ndata 0\n"
        f"M 644 inline {file}\ndata <<END\nvalue = {number}\nEND\n"
        for number, file in enumerate(files)
    )
    subprocess.run(["git", "init", "--quiet", "--bare", path], check=True)
    subprocess.run(["git", "-C", path, "fast-import", "--quiet"], input=stream, text=True, check=True)
    commits = subprocess.check_output(["git", "-C", path, "rev-list", "--reverse", "main"], text=True).split()
    return {commit: [file] for commit, file in zip(commits, files, strict=True)}


def fetch_seconds(scratch: Path, count: int) -> float:
    wanted = sorted(make_repository(scratch / "shop", count).items())
    clones, before = CloneCache(f"{scratch}/{{name}}", scratch / "cache"), sum(os.times()[:4])
    for start in range(0, count, COMMITS_PER_READ):
        batch = dict(wanted[start : start + COMMITS_PER_READ])
        found = clones.read("acme/shop", batch)
        assert all(found[commit](file) for commit, (file,) in batch.items())
    seconds = sum(os.times()[:4]) - before
    print(f"{count:,} commits: {seconds:.1f} s, {len(list(scratch.glob('cache/**/*.pack')))} packs")
    return seconds


if __name__ == "__main__":
    times = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            times.append(fetch_seconds(Path(folder), size))
    print(f"Ratio: {times[1] / times[0]:.1f}")
