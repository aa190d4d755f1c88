"""What the benchmarks of whole commands share."""

import argparse
import itertools
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

PARSIMONY = [sys.executable, "-P", "-m", "pipeline"]
_LOOKS_A_SECOND = 50


class Timing(NamedTuple):
    seconds: float
    driver_mb: float
    worker_mb: float


def benchmark_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("config")
    parser.add_argument("--repo-url")
    parser.add_argument("--cache", type=Path)
    return parser


def repository_flags(options: argparse.Namespace) -> list[str]:
    flags = {"--repo-url": options.repo_url, "--cache": options.cache}
    return [f"{flag}={value}" for flag, value in flags.items() if value]


def time_command(*arguments: object, checkout: Path | None = None) -> Timing:
    """Wall time, and the peak resident memory of the command and of its largest Ray worker. Linux only.

    With a `checkout`, the command is that folder's.
    """
    if checkout and not (checkout / "pipeline/__init__.py").exists():
        sys.exit(f"{checkout} is no checkout of this project")
    environment = os.environ | ({"PYTHONPATH": str(checkout.absolute())} if checkout else {})
    driver = worker = 0.0
    start = time.monotonic()
    command = psutil.Popen([*PARSIMONY, *map(str, arguments)], stdout=subprocess.DEVNULL, env=environment)
    for look in itertools.count():
        if command.poll() is not None:
            break
        with suppress(psutil.Error, OSError):
            driver = max(driver, _peak_mb(command.pid))  # often, as it peaks in the ranking just before it ends
            children = command.children(recursive=True) if look % _LOOKS_A_SECOND == 0 else []
            worker = max([worker, *(_peak_mb(c.pid) for c in children if c.name().startswith("ray::"))])
        time.sleep(1 / _LOOKS_A_SECOND)
    if command.returncode:
        sys.exit(f"parsimony {arguments[0]} exited with {command.returncode}")
    return Timing(time.monotonic() - start, driver, worker)


def _peak_mb(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("VmHWM")), 0.0)
