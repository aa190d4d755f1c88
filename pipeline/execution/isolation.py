"""Measures in a child process, to find which attempt killed a worker without losing the others."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from pipeline.execution.jobs import (
    Job,
    JobContext,
    Result,
    let_timeouts_kill_this_process,
    measure_jobs,
    timed_out,
    unmeasured,
)


def measure_isolated(jobs: Sequence[Job], context: JobContext) -> list[Result]:
    results: list[Result] = []
    while len(results) < len(jobs):
        results += _run_child(jobs[len(results) :], context)[0]
        if len(results) < len(jobs):
            # The child may have been killed from outside, so blame an attempt only if it also fails alone.
            alone, exit_code = _run_child([jobs[len(results)]], context)
            results += alone or [unmeasured("worker_failed", _cause(exit_code, context))]
    return results


def _run_child(jobs: Sequence[Job], context: JobContext) -> tuple[list[Result], int]:
    """The results that a child gave before it ended, and its exit code."""
    results = []
    command = [sys.executable, "-P", "-m", __name__]  # -P: never import from the working folder
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError), child.stdin:
            pickle.dump((jobs, context), child.stdin)
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                results.append(pickle.load(child.stdout))
    return results, child.returncode


def _cause(exit_code: int, context: JobContext) -> str:
    if exit_code == -signal.SIGALRM:
        return timed_out(context.attempt_seconds)
    how = signal.strsignal(-exit_code) if exit_code < 0 else f"exit code {exit_code}"
    return f"measuring ended its process ({how})"


def _serve() -> None:
    jobs, context = pickle.load(sys.stdin.buffer)
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as results:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a stray print must not corrupt the results
        let_timeouts_kill_this_process()
        for result in measure_jobs(jobs, context):
            pickle.dump(result, results)
            results.flush()


if __name__ == "__main__":
    _serve()
