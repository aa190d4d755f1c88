"""Hands shards to Ray workers, and hands them out again when a worker or a node dies."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from parsimony.core.errors import ParsimonyError
from parsimony.core.measurement import Measurement
from pipeline.execution.nodes import Backlog, Node, Roster, can_be_reached, on_node
from pipeline.execution.planning import Plan, PlannedShard
from pipeline.execution.ray_session import WorkerEnvironment, joined_ray, local_ray
from pipeline.execution.settings import Settings
from pipeline.execution.versions import node_versions
from pipeline.execution.worker import NodeCheck, ShardWork, run_shard
from pipeline.io.locations import Folder
from pipeline.model.progress import Progress

_TRIES = 6
_POLL_SECONDS = 1.0
_WAIT_FOR_NODES_SECONDS = 300

BuildWork = Callable[[PlannedShard], ShardWork]


def run_on_ray(
    shards: Sequence[PlannedShard], build: BuildWork, plan: Plan, settings: Settings, progress: Progress
) -> Iterator[tuple[PlannedShard, str]]:
    """Yields each shard with its stored name, as it is finished."""
    if settings.address is None:
        with local_ray(min(settings.workers or _usable_cores(), len(shards))) as environment:
            yield from _Scheduler(shards, build, Roster(None, progress), progress, environment).run()
        return
    languages = frozenset(plan.languages_with_patches)
    repos = list(dict.fromkeys(shard.repo for shard in plan.shards))
    portable = replace(settings, output=Folder(settings.output).url, bases=settings.bases.for_shard(repos[0], ()))
    with joined_ray(settings.address):
        roster = Roster(NodeCheck(portable, languages, node_versions(languages), repos, probe=""), progress)
        yield from _Scheduler(shards, build, roster, progress, most_at_once=settings.workers).run()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Scheduler:
    def __init__(
        self,
        shards: Sequence[PlannedShard],
        build: BuildWork,
        roster: Roster,
        progress: Progress,
        environment: WorkerEnvironment | None = None,
        most_at_once: int | None = None,
    ) -> None:
        self._backlog = Backlog(shards)
        self._build, self._roster, self._progress = build, roster, progress
        self._environment, self._most_at_once = environment, most_at_once
        self._running: dict[Any, tuple[PlannedShard, Node]] = {}
        self._deaths: Counter[PlannedShard] = Counter()

    def run(self) -> Iterator[tuple[PlannedShard, str]]:
        import ray

        refreshed = time.monotonic()
        while self._backlog or self._running:
            if time.monotonic() - refreshed > _POLL_SECONDS:
                self._roster.refresh()
                refreshed = time.monotonic()
            self._await_a_node()
            self._fill_slots()
            for answer in ray.wait(list(self._running), timeout=_POLL_SECONDS)[0]:
                shard, node = self._running.pop(answer)
                if name := self._collect(shard, node, answer):
                    yield shard, name

    def _await_a_node(self) -> None:
        deadline = time.monotonic() + _WAIT_FOR_NODES_SECONDS
        while not self._roster.nodes:
            if time.monotonic() > deadline:
                raise ParsimonyError("the cluster has no usable node with a CPU. Add one, and run this command again.")
            time.sleep(_POLL_SECONDS)
            self._roster.refresh()

    def _fill_slots(self) -> None:
        """Each node gets one shard more than it has cores, so that no core waits for the driver."""
        nodes = self._roster.nodes.values()
        takers = list(nodes)
        while takers and self._backlog and len(self._running) != self._most_at_once:
            load = Counter(node.id for _, node in self._running.values())
            node = min(takers, key=lambda node: load[node.id] / node.slots)
            if load[node.id] > node.slots or (shard := self._backlog.take(node, nodes)) is None:
                takers.remove(node)
                continue
            # After a death, the attempts run in a child process, which tells which of them is to blame.
            isolate = shard in self._deaths
            answer = on_node(node, run_shard).remote(self._build(shard), shard.repo, isolate, self._environment)
            self._running[answer] = (shard, node)

    def _collect(self, shard: PlannedShard, node: Node, answer: Any) -> str | None:
        """The shard's name, or None if it goes round again. Ray's faults are retried; our own bugs are not."""
        import ray

        try:
            done: tuple[str, str | None] | ParsimonyError = ray.get(answer)
        except ray.exceptions.RayTaskError:
            raise
        except ray.exceptions.RayError as error:
            return self._retry(shard, type(error).__name__)
        if isinstance(done, ParsimonyError):
            raise done
        name, unreachable = done
        if unreachable:
            if shard.repo not in node.cut_off_from:
                self._progress.event(f"Node {node.name} cannot get {shard.repo}: {unreachable}")
                node.cut_off_from.add(shard.repo)
            if can_be_reached(shard.repo, self._roster.nodes.values()):
                self._backlog.add(shard)
                return None
        return name

    def _retry(self, shard: PlannedShard, cause: str) -> str | None:
        self._deaths[shard] += 1
        if self._deaths[shard] < _TRIES:
            self._roster.refresh()
            self._backlog.add(shard)
            return None
        failed = Measurement.unmeasured("worker_failed", f"its shard's worker was lost {_TRIES} times ({cause})")
        work = self._build(shard)
        return work.write([failed] * len(work.positions))
