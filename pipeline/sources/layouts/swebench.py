"""SWE-bench's `<task>/patch.diff`, and the places outside a submission's folder that its patches are published at."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.remote import ForbiddenError, UnavailableError, host_of
from pipeline.io.locations import base_name, is_s3, join, parent
from pipeline.io.reading import InputFile
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Attempt
from pipeline.sources.context import Context
from pipeline.sources.folder import DETAILS, Logs, SubmissionFolder
from pipeline.sources.layouts import Layout
from pipeline.sources.layouts.mini_swe_agent import read_trajectory
from pipeline.sources.layouts.predictions import PredictionsFile
from pipeline.sources.task_files import repo_name

# A submitter wrote these addresses, so they may not lead to this machine's files or to another protocol.
_PUBLISHED_ADDRESS = re.compile(r"(?!.*::)(https?://\S+|s3://[\w.-]+(/\S*)?)")
_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_REF = re.compile(r"(?!.*\.\.)[\w./-]+")


@dataclass
class TaskLogs(Layout):
    logs: Logs
    fallback: Layout | None = None  # for the tasks that have no patch here, if others have

    @classmethod
    def detect(cls, folder: SubmissionFolder) -> list[Self]:
        logs = folder.logs()
        return [cls(logs.location, logs)] if logs.files is None or logs.tasks_with("patch.diff") else []

    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        locations = {task: location for task in context.tasks if (location := self.logs.locate(task, "patch.diff"))}
        answers = _find_by_task(locations, self.logs.files is not None, context)
        for task_id, answer in answers.items():
            if isinstance(answer, InputFile):
                yield Attempt(submission, task_id, context.patch_in(answer), origin=answer.name)
            else:
                yield Attempt(
                    submission, task_id, None, origin=without_secrets(locations[task_id]), unavailable=str(answer)
                )
        if answers and self.fallback:
            gaps = {task_id: task for task_id, task in context.tasks.items() if task_id not in answers}
            yield from self.fallback.attempts(submission, replace(context, tasks=gaps))
        for task_id in self.logs.tasks_with("patch.diff"):
            if task_id not in context.tasks:
                yield Attempt(submission, task_id, None)


@dataclass
class PublishedTrajectories(Layout):
    """mini-SWE-agent's `<task>/<task>.traj.json`, on a host that is not listed."""

    is_fallback: bool = False

    @classmethod
    def detect(cls, folder: SubmissionFolder) -> list[Self]:
        return []  # only a config names them

    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        folder = Logs(self.location)
        locations = {task: location for task in context.tasks if (location := folder.locate(task, f"{task}.traj.json"))}
        for task_id, answer in _find_by_task(locations, self.is_fallback, context).items():
            if isinstance(answer, InputFile):
                yield read_trajectory(answer, task_id, submission, context)
            else:
                yield Attempt(submission, task_id, None, origin=without_secrets(self.location), unavailable=str(answer))


def _find_by_task(
    locations: dict[str, str], is_known_place: bool, context: Context
) -> dict[str, InputFile | UnavailableError]:
    """Each task's file, or its fault; tasks with no file are left out."""
    found = context.fetcher.find_all(locations.values(), holds_patches=True)
    answers = {task_id: answer for task_id, answer in zip(locations, found, strict=True) if answer}
    faults = [answer for answer in answers.values() if isinstance(answer, UnavailableError)]
    if faults and len(faults) == len(answers) and not is_known_place:
        # With no patch seen here, a 404 may only mean the wrong place.
        raise min(faults, key=lambda fault: isinstance(fault, ForbiddenError))
    return answers


def published_layouts(folder: SubmissionFolder, assets: dict[str, str], context: Context) -> list[Layout]:
    """Where to look for the patches, in order: the submitter's repository, then the hosts."""
    hosts, name = context.config.swebench, base_name(folder.location)
    assets, fetcher = {**assets, **context.entry.assets}, context.fetcher
    repo, ref = repo_name(assets.get("repo", "")), assets.get("commit") or assets.get("ref") or "HEAD"
    in_repository: list[Layout] = []
    if hosts.github and repo and _REF.fullmatch(ref):
        root = fetcher.pin(join(hosts.github, f"{repo}/{ref}"))
        in_repository = [_with_logs_beside(join(root, "all_preds.jsonl")), _task_logs(join(root, "logs"))]
        if not _COMMIT.fullmatch(ref):
            context.notes.append(
                f"{name} names no commit of {repo}, so the patches there may be newer than its outcomes; "
                'pin one with `assets = { commit = "..." }` in its [[submissions]]'
            )
    stated = assets.get("logs") or "logs".join(assets.get("trajs", "").rsplit("trajs", 1))
    logs = [published_address(stated, folder.location, fetcher), hosts.logs and hosts.logs.replace("{name}", name)]
    trajs = hosts.trajs and hosts.trajs.replace("{name}", name)
    fallback = PublishedTrajectories(trajs, is_fallback=True) if trajs else None
    in_logs: list[Layout] = [TaskLogs(place, Logs(place), fallback=fallback) for place in dict.fromkeys(logs) if place]
    if trajs:
        in_logs.append(PublishedTrajectories(trajs, in_logs[-1].logs if in_logs else None))
    in_file = [_with_logs_beside(hosts.predictions.replace("{name}", name))] if hosts.predictions else []
    # mini-SWE-agent runs, which have that file, publish a patch for each task; older ones a predictions file.
    return in_repository + (in_logs + in_file if folder.file(DETAILS) else in_file + in_logs)


def published_address(address: str, folder: str, fetcher: Fetcher) -> str | None:
    """Where to read an address that a file in `folder` states; None unless it is on the web or in S3.

    A bucket is a public one, unless the folder is in it too.
    """
    if not _PUBLISHED_ADDRESS.fullmatch(address):
        return None
    if is_s3(address) and is_s3(folder) and host_of(address) == host_of(folder):
        return "/".join(folder.split("/")[:3] + address.rstrip("/").split("/")[3:])  # with the folder's credentials
    return fetcher.public_address(address.rstrip("/"))


def _task_logs(location: str) -> Layout:
    return TaskLogs(location, Logs(location))


def _with_logs_beside(predictions: str) -> Layout:
    return PredictionsFile(predictions, Logs(join(parent(predictions), "logs")))
