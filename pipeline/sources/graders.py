"""What benchmarks' graders write where they differ from SWE-bench's. Any of them can go with any layout of patches."""

from dataclasses import dataclass, field

from pipeline.model.benchmark import Outcome


@dataclass(frozen=True)
class Grader:
    name: str
    lists: dict[str, Outcome] = field(default_factory=dict)  # the keys of its report that list task ids
    summary: str | None = None  # the name of its file of outcomes, without the suffix
    task_report: str | None = None  # a pattern for the file with one task's verdict, with the group `task`
    fails_unpredicted: bool = False  # it writes a failure for a task that was never predicted, which is unknown


GRADERS = [
    Grader("SWE-bench-Live", lists={"success_ids": "resolved", "failure_ids": "failed"}),
    Grader("SWE-bench Pro", summary="eval_results"),
    Grader("Multi-SWE-bench", summary="final_report"),
    Grader(
        "SWE-PolyBench",
        lists={"not_resolved": "failed"},
        task_report=r"(?:.*/)?logs/(?P<task>[^/]+)_result\.json",
        fails_unpredicted=True,
    ),
]
