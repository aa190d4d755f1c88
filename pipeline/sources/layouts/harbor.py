"""A job of Harbor or Pier, which has a folder for each trial."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Self

from pipeline.io.downloads.remote import UnavailableError
from pipeline.io.locations import join
from pipeline.io.reading import InputFile, Record, is_blank
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Attempt
from pipeline.sources.context import Context
from pipeline.sources.folder import SubmissionFolder
from pipeline.sources.layouts import Layout, record_or_blank
from pipeline.sources.outcomes import read_verdict, reward_outcome

# In a trial's folder. An interrupted trial has only its config, and a copy of the container's /logs has neither.
_RECORDS = ("result.json", "config.json")
_PATCHES = ("artifacts/model.patch", "artifacts/logs/artifacts/model.patch", "logs/artifacts/model.patch")
_REWARDS = [f"{logs}verifier/reward.{suffix}" for logs in ("", "logs/") for suffix in ("json", "txt")]
_FIELDS = {
    "task_name": ["task.name", "task.path"],
    "trial_name": [],
    "started_at": [],
    "verifier_result": [],
    "resolved": ["verifier_result.rewards.reward"],
    "cost_usd": ["agent_result.cost_usd"],
    "harness": ["config.agent.name", "agent.name", "agent_info.name"],
    "model": ["config.agent.model_name", "agent.model_name"],
    "reported_model": ["agent_info.model_info.name"],
    "effort": ["config.agent.kwargs.reasoning_effort", "agent.kwargs.reasoning_effort"],
}


@dataclass
class Harbor(Layout):
    name = "a Harbor or Pier job"
    contents = "trials"
    trials: list[Record] = field(default_factory=list)  # each with the locations of its `patch` and its `reward`

    @classmethod
    def detect(cls, folder: SubmissionFolder) -> list[Self]:
        names = set(folder.names or ())
        if not any(name.partition("/")[2] in _PATCHES for name in names):
            return []
        records = [name for name in sorted(names) if name.partition("/")[2] == _RECORDS[0]]
        list(folder.fetcher.find_all(join(folder.location, name) for name in records))  # side by side
        folders = sorted({name.partition("/")[0] for name in names if "/" in name})
        return [cls(folder.location)._of([trial for name in folders if (trial := _trial(name, names, folder))])]

    def parts(self) -> dict[str, Self]:
        """A job can try several agents and models, and each is a submission."""
        with_model, by_agent = {agent for agent in map(_agent, self.trials) if agent[1]}, defaultdict(list)
        for trial in self.trials:
            agent = _agent(trial)
            alike = [other for other in with_model if agent[0] in (None, other[0])]
            if not agent[1] and len(alike) == 1:  # a trial that ended early may not name its model
                agent = alike[0]
            by_agent["__".join(filter(None, agent)) or "unknown"].append(trial)
        return {name: self._of(trials) for name, trials in by_agent.items()} if len(by_agent) > 1 else {}

    def _of(self, trials: list[Record]) -> Self:
        harness, model, _ = max(map(_agent, trials), key=lambda agent: sum(map(bool, agent)))
        return replace(self, trials=trials, harness=harness, model=model)

    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        trials = list(numbered_trials(self.trials))
        wanted = [trial.values["patch"] for _, trial in trials if trial.text("task_name") in context.tasks]
        patches = context.fetcher.find_all(filter(None, wanted), holds_patches=True)
        for number, trial in trials:
            attempt = Attempt(submission, trial.text("task_name"), None, attempt=number, origin=trial.origin)
            if attempt.task_id in context.tasks:
                attempt.outcome, attempt.cost_usd = reward_outcome(trial, context), trial.number("cost_usd")
                if "verifier_result" not in trial.values and (reward := trial.values["reward"]):
                    file = context.fetcher.require(reward, "source")
                    attempt.outcome = reward_outcome(read_verdict(file, attempt.task_id, context), context)
                patch = trial.values["patch"] and next(patches)
                if isinstance(patch, UnavailableError):
                    attempt.unavailable = str(patch)
                elif patch:
                    attempt.patch = context.patch_in(patch)
            yield attempt

    def summaries(self, folder: SubmissionFolder) -> list[list[InputFile]]:
        return []


def _trial(name: str, names: set[str], folder: SubmissionFolder) -> Record | None:
    """The trial in the sub-folder of that name, if it is one."""
    context = folder.context

    def locations(candidates: Iterable[str]) -> Iterator[str]:
        return (join(folder.location, f"{name}/{each}") for each in candidates if f"{name}/{each}" in names)

    files = {"patch": next(locations(_PATCHES), None), "reward": next(locations(_REWARDS), None)}
    records = (
        record_or_blank(context.fetcher.require(each, "source"), _FIELDS, context) for each in locations(_RECORDS)
    )
    trial = next((record for record in records if "task_name" in record.values), None)
    if trial is None and not any(files.values()):
        return None
    trial = trial or Record({"task_name": name}, without_secrets(join(folder.location, name)))
    task_id = context.task_id(trial.text("task_name"))
    if task_id not in context.known_ids:  # it starts with the task's organisation or folder
        task_id = context.task_id(task_id.rstrip("/").rpartition("/")[2])
    trial.values |= files | {"task_name": task_id, "trial_name": trial.optional_text("trial_name") or name}
    return trial


def _agent(trial: Record) -> tuple[str | None, str | None, str | None]:
    """The trial's harness, model and reasoning effort."""
    model = trial.optional_text("model") or trial.optional_text("reported_model")
    return trial.optional_text("harness"), model and model.rpartition("/")[2], trial.optional_text("effort")


def numbered_trials(trials: list[Record]) -> Iterator[tuple[int, Record]]:
    """Each trial with its number among those at its `task_name`: by `started_at`, then by `trial_name`."""
    by_task: dict[str, dict[str, Record]] = defaultdict(dict)
    for trial in trials:
        if by_task[trial.text("task_name")].setdefault(trial.text("trial_name"), trial) is not trial:
            raise trial.error("trial_name", "is listed twice; remove one")
    for of_task in by_task.values():
        yield from enumerate(sorted(of_task.values(), key=lambda trial: (_start(trial), trial.text("trial_name"))), 1)


def _start(trial: Record) -> datetime:
    if is_blank(trial.values.get("started_at")):
        return datetime.min.replace(tzinfo=UTC)
    try:
        start = datetime.fromisoformat(trial.text("started_at"))
    except ValueError as error:
        raise trial.error("started_at", "is not a time in ISO 8601") from error
    return start if start.tzinfo else start.replace(tzinfo=UTC)
