"""Runs the real command in a process of its own, as tests of Ray and of faults must."""

import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import psutil

_MARK = "PARSIMONY_TEST_FAMILY"


class Command(subprocess.Popen):
    """A running `parsimony`, and every process that descends from it."""

    def __init__(self, *arguments, env=None, cwd=None):
        self._mark = uuid.uuid4().hex
        super().__init__(
            [sys.executable, "-P", "-m", "pipeline", *map(str, arguments)],
            # Ray's process titles would overwrite the environment, and the mark with it.
            env={**os.environ, **{k: str(v) for k, v in (env or {}).items()}, _MARK: self._mark, "SPT_NOENV": "1"},
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # A shell starts background jobs with Ctrl-C ignored, and their children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def finish(self, timeout=300):
        try:
            stdout, stderr = self.communicate(timeout=timeout)
        finally:
            self.kill()
        return subprocess.CompletedProcess(self.args, self.returncode, stdout, stderr)

    def await_line(self, text):
        """Read standard error up to a line that holds the text."""
        seen = b""
        while text.encode() not in seen:
            more = os.read(self.stderr.fileno(), 4096)
            assert more, seen.decode()
            seen += more

    def family(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(_MARK) == self._mark:
                    found.append(process)
        return found


def parsimony(*arguments, env=None, cwd=None):
    return Command(*arguments, env=env, cwd=cwd).finish()


def wait_until(condition, timeout=180):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result
