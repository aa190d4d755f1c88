"""A cluster's nodes: which are fit for the work, and which shard each should take next."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.execution.planning import PlannedShard
from pipeline.execution.worker import NodeCheck, check_node
from pipeline.io.locations import Folder
from pipeline.model.progress import Progress
from pipeline.store.lease import erase
from pipeline.store.manifest import LEASE_FOLDER

_CHECK_SECONDS = 300


@dataclass
class Node:
    id: str
    name: str
    slots: int
    repos: set[str] = field(default_factory=set)
    cut_off_from: set[str] = field(default_factory=set)  # repositories that it could not reach


def can_be_reached(repo: str, nodes: Iterable[Node]) -> bool:
    return any(repo not in node.cut_off_from for node in nodes)


class Backlog:
    """Shards that wait for a node."""

    def __init__(self, shards: Iterable[PlannedShard]) -> None:
        self._by_repo: dict[str, list[PlannedShard]] = defaultdict(list)
        for shard in sorted(shards, key=lambda shard: shard.patch_bytes):  # taken from the end: small ones come last
            self.add(shard)

    def __bool__(self) -> bool:
        return bool(self._by_repo)

    def add(self, shard: PlannedShard) -> None:
        self._by_repo[shard.repo].append(shard)

    def take(self, node: Node, nodes: Collection[Node]) -> PlannedShard | None:
        """Prefer a repository that the node has, then one that no node has, then help with another's."""
        shunned = {repo for repo in node.cut_off_from if can_be_reached(repo, nodes)}
        claimed = set().union(*(other.repos for other in nodes))
        repo = max(
            (repo for repo in self._by_repo if repo not in shunned),
            key=lambda repo: (repo in node.repos, repo not in claimed, len(self._by_repo[repo])),
            default=None,
        )
        if repo is None:
            return None
        node.repos.add(repo)
        shard = self._by_repo[repo].pop()
        if not self._by_repo[repo]:
            del self._by_repo[repo]
        return shard


class Roster:
    """The nodes that may be given work. With a `check`, none is until it has passed."""

    def __init__(self, check: NodeCheck | None, progress: Progress) -> None:
        self._check, self._progress = check, progress
        self._seen: set[str] = set()
        self.nodes: dict[str, Node] = {}
        if faults := self._admit(self._living()):
            raise InputError("the cluster is not ready:\n" + "\n".join(faults))

    def refresh(self) -> None:
        living = self._living()
        for gone in self.nodes.keys() - living.keys():
            self._progress.event(f"Lost node {self.nodes.pop(gone).name}; its shards go to the others.")
        for fault in self._admit(living):
            self._progress.event(f"Leaving out {fault}")

    def _living(self) -> dict[str, Node]:
        import ray

        return {
            info["NodeID"]: Node(info["NodeID"], f"{info['NodeManagerAddress']} ({info['NodeID'][:8]})", slots)
            for info in ray.nodes()  # type: ignore[no-untyped-call]
            if info["Alive"] and (slots := int(info["Resources"].get("CPU", 0)))
        }

    def _admit(self, living: dict[str, Node]) -> list[str]:
        """Check the nodes that are new, all at once, and return what is wrong with them."""
        new = [node for node in living.values() if node.id not in self._seen]
        self._seen.update(living)
        if self._check is None:
            self.nodes.update({node.id: node for node in new})
            return []
        checks = [replace(self._check, probe=f"{LEASE_FOLDER}/probe-{uuid.uuid4().hex}") for _ in new]
        answers = [on_node(node, check_node, cpus=0).remote(check) for node, check in zip(new, checks, strict=True)]
        faults = []
        for node, check, answer in zip(new, checks, answers, strict=True):
            try:
                node.repos.update(_await_check(check, answer))
                self.nodes[node.id] = node
            except ParsimonyError as error:
                faults.append(f"node {node.name}: {error}")
        return faults


def on_node(node: Node, function: Any, cpus: int = 1) -> Any:
    """Never elsewhere, and never retried by Ray: it might choose a node that has not been checked."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    strategy = NodeAffinitySchedulingStrategy(node.id, soft=False)
    return ray.remote(function).options(num_cpus=cpus, max_retries=0, scheduling_strategy=strategy)


def _await_check(check: NodeCheck, answer: Any) -> list[str]:
    import ray

    try:
        cached: list[str] | ParsimonyError = ray.get(answer, timeout=_CHECK_SECONDS)
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise InputError(f"it cannot run this package ({cause}). Install the driver's version there.") from error
    if isinstance(cached, ParsimonyError):
        raise cached
    output = Folder(check.settings.output)
    if output.read(check.probe) is None:
        raise InputError(
            f"its {output} is not the driver's. Give --out an s3:// URL, or a folder that all nodes mount."
        )
    erase(output, check.probe)
    return cached
