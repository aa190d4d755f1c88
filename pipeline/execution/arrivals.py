"""Plans a benchmark in a thread, so that the patches that have arrived are measured while the rest are downloaded."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from pipeline.execution.planning import Plan, plan_benchmark
from pipeline.model.addresses import is_url
from pipeline.model.benchmark import Attempt, Benchmark

FIRST_WAIT_SECONDS = 2.0
_MOST_WAITING_BYTES, _BYTES_BESIDE_A_PATCH = 32 << 20, 2048


@contextmanager
def plan_while_downloading(
    benchmark: Benchmark, cache: Path | None, at_once: Callable[[], object] | None, meanwhile: Callable[[Plan], None]
) -> Iterator[Plan]:
    """The whole plan. Until it is ready, `meanwhile` gets plans of the attempts that have arrived since its last call.

    Local inputs never call it: they are read soon, and a commit's attempts are measured fastest together.
    `at_once` is called before it, as soon as planning has begun.
    """
    arrivals, whole = _Arrivals(benchmark), Future[Plan]()
    with ExitStack() as stack:

        def read() -> None:
            try:
                whole.set_result(
                    stack.enter_context(plan_benchmark(replace(benchmark, attempts=arrivals.stream), cache))
                )
            except BaseException as error:
                whole.set_exception(error)

        threading.Thread(target=read, daemon=True).start()  # Ctrl-C must not wait for a download
        stack.callback(arrivals.abandoned.set)
        started, is_first = time.monotonic(), True
        if at_once:
            at_once()
        # Ever longer waits, so that a long download makes a few dozen rounds and not thousands.
        while not wait([whole], timeout=max(FIRST_WAIT_SECONDS, (time.monotonic() - started) / 5)).done:
            if any(map(is_url, list(benchmark.inputs))):
                with plan_benchmark(replace(benchmark, attempts=arrivals.take), cache, references=is_first) as part:
                    meanwhile(part)
                is_first = False
        arrivals.waiting.clear()
        yield whole.result()


class _Arrivals:
    """Keeps some of the attempts that stream past. Those that find no room are measured once all are there."""

    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark
        self.waiting: deque[Attempt] = deque()
        self.abandoned = threading.Event()
        self._added_bytes = self._taken_bytes = 0  # each is written by one thread

    def stream(self) -> Iterator[Attempt]:
        for attempt in self._benchmark.attempts():
            if self.abandoned.is_set():
                raise CancelledError
            if attempt.patch and self._added_bytes - self._taken_bytes < _MOST_WAITING_BYTES:
                self._added_bytes += _size(attempt)
                self.waiting.append(attempt)
            yield attempt

    def take(self) -> Iterator[Attempt]:
        for _ in range(len(self.waiting)):
            attempt = self.waiting.popleft()
            self._taken_bytes += _size(attempt)
            yield attempt


def _size(attempt: Attempt) -> int:
    return len(attempt.patch or b"") + _BYTES_BESIDE_A_PATCH
