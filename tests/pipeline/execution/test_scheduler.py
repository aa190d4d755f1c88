"""What the scheduler makes of its tasks' answers, with a stand-in for Ray."""

from types import SimpleNamespace

import pytest
import ray

from parsimony.core.errors import InputError
from pipeline.execution import scheduler
from pipeline.execution.planning import PlannedShard
from pipeline.execution.worker import WrittenShard
from pipeline.io.locations import StorageError
from pipeline.model.progress import SILENT

SLOW_DOWN = ("a", "SlowDown", StorageError.exit_code)


@pytest.fixture
def run_with(monkeypatch):
    def run(answers, access_fault=None):
        """The name of one shard, on a cluster that starts empty and then has the nodes that answer."""
        nodes = [{"NodeID": n, "NodeManagerAddress": n, "Alive": True, "Resources": {"CPU": 1}} for n, *_ in answers]
        listings, answers = iter([[]]), iter(answers)
        monkeypatch.setattr(scheduler, "LONGEST_PAUSE_SECONDS", 0)
        monkeypatch.setattr(scheduler, "_start", lambda _, job, **__: next(answers) if job else ("a", access_fault, 2))
        monkeypatch.setattr(ray.util.scheduling_strategies, "NodeAffinitySchedulingStrategy", lambda *_, **__: None)
        monkeypatch.setattr(ray, "nodes", lambda: next(listings, nodes))
        monkeypatch.setattr(ray, "wait", lambda ready, **_: (ready, []))
        monkeypatch.setattr(ray, "get", lambda answer: answer)
        check = SimpleNamespace(verify=None, verify_with_access=None)
        [(_, name)] = scheduler.Scheduler(None, SILENT).run([PlannedShard("s", "repo", 0, 9, 0)], lambda _: None, check)
        return name

    return run


def test_a_passing_storage_error_does_not_ban_a_node_and_a_lasting_one_is_a_storage_error(run_with):
    assert run_with([SLOW_DOWN, SLOW_DOWN, ("a", None, WrittenShard("whole", 0, None))]) == "whole"
    with pytest.raises(StorageError, match="SlowDown"):
        run_with([SLOW_DOWN] * 3)


def test_a_late_node_that_reaches_no_repository_is_named(run_with):
    with pytest.raises(InputError, match="--repo-url"):
        run_with([("a", None, WrittenShard("empty", 9, "unreachable"))], access_fault="Give it a --repo-url")


def test_the_answer_with_the_fewest_missing_bases_is_kept(run_with):
    worse = ("b", None, WrittenShard("worse", 9, "throttled"))
    assert run_with([("a", None, WrittenShard("better", 1, "no such commit")), worse, worse]) == "better"
