"""Gives Ray one task for each shard. Ray places them, and its autoscaler reads the demand from them.

What is left here is what Ray cannot know: which nodes are unfit, and when a worker's death may be an attempt's doing.
"""

import os
import pickle
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.execution.node_check import NodeCheck
from pipeline.execution.planning import PlannedShard
from pipeline.execution.ray_session import WorkerEnvironment, joined_ray, local_ray
from pipeline.execution.worker import ShardWork, WrittenShard, run_shard
from pipeline.io.locations import StorageError
from pipeline.model.progress import Progress

_TRIES, _STORAGE_TRIES = 8, 3
LONGEST_PAUSE_SECONDS = 30
_NODES_ASKED_FOR_BASES = 3
_MOST_QUEUED_PATCH_BYTES = 256 << 20
_CHECK_SECONDS, _WAIT_FOR_NODES_MINUTES = 300, 15


@contextmanager
def ray_scheduler(
    address: str | None, workers: int | None, progress: Progress, most_shards: int | None
) -> Iterator["Scheduler"]:
    """Join the cluster, or start a Ray with no more workers than there will be shards."""
    if address is not None:
        with joined_ray(address):
            yield Scheduler(workers, progress)
        return
    workers = workers or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    workers = min(workers, most_shards or workers)
    with local_ray(workers) as environment:
        yield Scheduler(workers + 1, progress, environment)  # one shard waits, so that no core waits for the driver


class Scheduler:
    def __init__(self, most_at_once: int | None, progress: Progress, local: WorkerEnvironment | None = None) -> None:
        self._most_at_once, self._progress, self._local = most_at_once, progress, local
        self._names: dict[str, str] = {}  # of the nodes seen so far, by id
        self._cores: dict[str, int] = {}  # of those that are alive and fit
        self._unfit: set[str] = set()
        self._without_nodes_since: float | None = None
        self._running: dict[Any, PlannedShard] = {}
        self._losses: Counter[PlannedShard] = Counter()
        self._paused_until = 0.0
        self._failed_checks: Counter[str] = Counter()  # by node
        self._reach_bases: set[str] = set()  # nodes that have shown it
        self._best: dict[PlannedShard, WrittenShard] = {}
        self._lacked_bases: dict[PlannedShard, set[str]] = defaultdict(set)
        self._waits_for_others: set[PlannedShard] = set()

    def run(
        self, shards: Sequence[PlannedShard], build: Callable[[PlannedShard], ShardWork], check: NodeCheck | None
    ) -> Generator[tuple[PlannedShard, str], None, None]:
        """Yields each shard with its stored name, as it is finished. No node measures before it passes `check`."""
        import ray

        if check and not self._names:
            self._update_nodes()
            if faults := self._inspect(self._cores, check):  # all at once, and before any work
                raise self._not_ready(faults)
        waiting = sorted(shards, key=lambda shard: shard.patch_bytes)  # taken from the end: small ones come last
        # On an error, tasks end with the connection: cancelling one as it finishes can abort this process.
        while waiting or self._running:
            self._watch_nodes(len(waiting) + len(self._running))
            if not self._running:
                time.sleep(max(self._paused_until - time.monotonic(), 0))
            while waiting and self._has_room():
                shard = waiting.pop()
                self._running[self._submit(shard, build(shard), check)] = shard
            for answer in ray.wait(list(self._running), timeout=1)[0]:
                shard = self._running.pop(answer)
                if name := self._collect(shard, answer, check):
                    yield shard, name
                else:
                    waiting.append(shard)

    def _has_room(self) -> bool:
        """Tasks that wait are how an autoscaler learns of the work, so all are sent that the driver can hold."""
        if len(self._running) == self._most_at_once or time.monotonic() < self._paused_until:
            return False
        queued_bytes = sum(shard.patch_bytes for shard in self._running.values())
        return len(self._running) <= sum(self._cores.values()) or queued_bytes < _MOST_QUEUED_PATCH_BYTES

    def _submit(self, shard: PlannedShard, work: ShardWork, check: NodeCheck | None) -> Any:
        # Ray's own retries would repeat an attempt that kills its worker, and after a memory kill without end. So a
        # loss comes back here, and from then on attempts run in a child process, which shows the one to blame.
        isolate = shard in self._losses
        options: dict[str, Any] = {"name": "run_shard", "max_retries": 0}
        # No `fallback_strategy`: it returns to the same node as soon as the others are busy.
        asked = self._lacked_bases[shard] if self._has_unasked_node(shard) else set()
        (self._waits_for_others.add if asked else self._waits_for_others.discard)(shard)
        options |= _avoiding(self._unfit | asked)
        return _start(
            check.verify if check else None, partial(run_shard, work, isolate, self._local), num_cpus=1, **options
        )

    def _collect(self, shard: PlannedShard, answer: Any, check: NodeCheck | None) -> str | None:
        """The shard's name, or None if it goes round again. No fault of a node or of Ray ever becomes a row."""
        import ray

        try:
            node, fault, done = ray.get(answer)
        except ray.exceptions.TaskUnschedulableError:
            self._pause(1)  # no node can take it yet
            return None
        except ray.exceptions.RayError as error:
            self._count_loss(shard, error.cause if isinstance(error, ray.exceptions.RayTaskError) else error)
            return None
        if fault:
            self._failed_checks[node] += 1
            if done == InputError.exit_code or self._failed_checks[node] >= _STORAGE_TRIES:
                self._leave_out(node, fault, InputError if done == InputError.exit_code else StorageError)
            else:
                self._pause(2 ** self._failed_checks[node])
            return None
        self._failed_checks.pop(node, None)
        best = self._best[shard] = min(self._best.get(shard, done), done, key=lambda each: each.rows_without_bases)
        if not (check and done.rows_without_bases):
            self._reach_bases.add(node)
        elif node not in self._reach_bases | self._unfit and (faults := self._inspect([node], check)):
            self._leave_out(node, faults[node], InputError)
        if check and best.rows_without_bases and self._asks_another_node(shard, node, done.base_fault):
            return None
        return best.name

    def _asks_another_node(self, shard: PlannedShard, node: str, fault: str) -> bool:
        asked = self._lacked_bases[shard]
        if node in self._unfit:
            return True
        if node in asked or len(asked) == _NODES_ASKED_FOR_BASES:
            return False
        if not any(node in nodes for nodes in self._lacked_bases.values()):
            self._progress.event(f"Node {self._name(node)} lacks bases, so another is asked: {fault}")
        asked.add(node)
        return True

    def _has_unasked_node(self, shard: PlannedShard) -> bool:
        return not self._cores.keys() <= self._lacked_bases[shard]

    def _recall_stranded(self) -> None:
        """Cancel the tasks that wait for a node which has left, so that they are sent again to any."""
        import ray

        for answer, shard in self._running.items():
            if shard in self._waits_for_others and not self._has_unasked_node(shard):
                self._waits_for_others.remove(shard)
                ray.cancel(answer)

    def _count_loss(self, shard: PlannedShard, error: BaseException) -> None:
        """Raises an error that would only happen again, and one that has happened too often."""
        import ray

        self._losses[shard] += 1
        is_memory = isinstance(error, ray.exceptions.OutOfMemoryError | MemoryError)
        may_pass = isinstance(error, StorageError) and self._losses[shard] < _STORAGE_TRIES
        if not (is_memory or may_pass or isinstance(error, ray.exceptions.RayError)):
            raise error
        if self._losses[shard] == _TRIES:
            raise ParsimonyError(
                f"a shard of {shard.repo} lost its worker {_TRIES} times ({type(error).__name__}). Give each core "
                "2 GB of memory, or lower --workers, and run this command again: finished shards are kept."
            ) from error
        if is_memory:
            self._progress.event(f"A worker ran out of memory; its shard of {shard.repo} is tried again.")
        if is_memory or may_pass:
            self._pause(2 ** (self._losses[shard] - 1))

    def _pause(self, seconds: float) -> None:
        self._paused_until = time.monotonic() + min(seconds, LONGEST_PAUSE_SECONDS)

    def _inspect(self, nodes: Collection[str], check: NodeCheck) -> dict[str, str]:
        """What is wrong with each of these nodes, its access to the repositories included."""
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        pinned = [NodeAffinitySchedulingStrategy(node, soft=False) for node in nodes]
        answers = [_start(check.verify_with_access, None, num_cpus=0, scheduling_strategy=each) for each in pinned]
        faults = {}
        for answer in ray.wait(answers, num_returns=len(answers), timeout=_CHECK_SECONDS)[0] if answers else ():
            with suppress(ray.exceptions.RayError):  # it is being drained, or has died
                node, fault, _ = ray.get(answer)
                if fault:
                    faults[node] = fault
                else:
                    self._reach_bases.add(node)
        return faults

    def _leave_out(self, node: str, fault: str, kind: type[ParsimonyError]) -> None:
        if node not in self._unfit:
            self._unfit.add(node)
            self._cores.pop(node, None)
            self._update_nodes()
            if not self._cores:  # an autoscaler would only start more of the same
                raise self._not_ready({node: fault}, kind)
            self._progress.event(f"Leaving out node {self._name(node)}: {fault}")

    def _not_ready(self, faults: dict[str, str], kind: type[ParsimonyError] = InputError) -> ParsimonyError:
        lines = (f"\nnode {self._name(node)}: {fault}" for node, fault in faults.items())
        return kind("the cluster is not ready:" + "".join(lines))

    def _watch_nodes(self, open_shards: int) -> None:
        self._update_nodes()
        self._recall_stranded()
        if self._cores:
            self._without_nodes_since = None
        elif self._without_nodes_since is None:
            self._without_nodes_since = time.monotonic()
            self._progress.event(
                f"Waiting up to {_WAIT_FOR_NODES_MINUTES} minutes for a node with a CPU. The work can use "
                f"{min(open_shards, self._most_at_once or open_shards):,} cores, which an autoscaler will start."
            )
        elif time.monotonic() - self._without_nodes_since > 60 * _WAIT_FOR_NODES_MINUTES:
            raise ParsimonyError(
                "no node with a CPU has joined. See `ray status`, add one, and run this command again."
            )

    def _update_nodes(self) -> None:
        import ray

        cores = {}
        for info in ray.nodes():  # type: ignore[no-untyped-call]
            node = info["NodeID"]
            self._names[node] = f"{info['NodeManagerAddress']} ({node[:8]})"
            if info["Alive"] and node not in self._unfit and (count := int(info["Resources"].get("CPU", 0))):
                cores[node] = count
        for gone in self._cores.keys() - cores.keys():
            self._progress.event(f"Node {self._name(gone)} has left; any shard that it had goes to another.")
        self._cores = cores

    def _name(self, node: str) -> str:
        return self._names.get(node, node[:8])


def _avoiding(nodes: Collection[str]) -> dict[str, Any]:
    return {"label_selector": {"ray.io/node-id": f"!in({','.join(nodes)})"} if nodes else {}}


def _start(check: Callable[[], None] | None, job: Callable[[], object] | None, **options: Any) -> Any:
    """A Ray task that gives its node's id, then what `check` found and its exit code, or None and the job's result."""
    import ray

    # Nested, it is sent as code, and its arguments as bytes, so that it answers on a node that lacks this package.
    def checked_job(check: bytes, job: bytes) -> tuple[str, str | None, object]:
        node = ray.get_runtime_context().get_node_id()
        try:
            (pickle.loads(check) or str)()
        except Exception as error:
            advice = f"it cannot run this package ({error!r}). Install the driver's version there."
            return node, str(error) if hasattr(error, "exit_code") else advice, getattr(error, "exit_code", 2)
        return node, None, (pickle.loads(job) or str)()

    return ray.remote(checked_job).options(**options).remote(pickle.dumps(check), pickle.dumps(job))
