"""SWE-bench's `<task>/patch.diff`, and the places outside a submission's folder that its patches are published at."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.remote import ForbiddenError, UnavailableError, host_of
from pipeline.io.locations import base_name, is_s3, join, parent
from pipeline.io.reading import InputFile
from pipeline.model.benchmark import Attempt
from pipeline.sources.context import Context
from pipeline.sources.folder import DETAILS, Logs, SubmissionFolder
from pipeline.sources.layouts import Layout, attempts_in_files
from pipeline.sources.layouts.mini_swe_agent import read_trajectory
from pipeline.sources.layouts.predictions import PredictionsFile
from pipeline.sources.task_files import repo_name

# A submitter wrote these addresses, so they may not lead to this machine's files or to another protocol.
_PUBLISHED_ADDRESS = re.compile(r"(?!.*::)(https?://\S+|s3://[\w.-]+(/\S*)?)")
_TRAJECTORY = "{task}.traj.json"
_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_REF = re.compile(r"(?!.*\.\.)[\w./-]+")


@dataclass
class TaskLogs(Layout):
    name = "SWE-bench's logs"
    logs: Logs
    fallback: "PublishedTrajectories | None" = None  # for the tasks that have no patch here, if others have

    @classmethod
    def detect(cls, folder: SubmissionFolder) -> list[Self]:
        logs = folder.logs()
        return [cls(logs.location, logs)] if logs.files is None or logs.tasks_with("patch.diff") else []

    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        def read(file: InputFile, attempt: Attempt) -> None:
            attempt.patch = context.patch_in(file)

        files = _files(self.logs, "patch.diff", context.tasks)
        if self.logs.files is None:
            _raise_unless_any_is_given(files, context)
        found = list(attempts_in_files(files, read, submission, context))
        yield from found
        if found and self.fallback:
            have = {attempt.task_id for attempt in found}
            yield from self.fallback.at([task for task in context.tasks if task not in have], submission, context)
        for task_id in self.logs.tasks_with("patch.diff"):
            if task_id not in context.tasks:
                yield Attempt(submission, task_id, None)


class PublishedTrajectories(Layout):
    """mini-SWE-agent's `<task>/<task>.traj.json`, on a host that is not listed."""

    name = "SWE-bench's trajectories"

    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        _raise_unless_any_is_given(_files(Logs(self.location), _TRAJECTORY, context.tasks), context)
        return self.at(context.tasks, submission, context)

    def at(self, tasks: Iterable[str], submission: str, context: Context) -> Iterator[Attempt]:
        files = _files(Logs(self.location), _TRAJECTORY, tasks)
        return attempts_in_files(files, partial(read_trajectory, context=context), submission, context)


def _files(folder: Logs, name: str, tasks: Iterable[str]) -> list[tuple[str, int, str]]:
    return [(task, 1, location) for task in tasks if (location := folder.locate(task, name.format(task=task)))]


def _raise_unless_any_is_given(files: list[tuple[str, int, str]], context: Context) -> None:
    """Raise the fault of a host that gives none of the files. Its 404s may then only mean the wrong place."""
    answers = list(context.fetcher.find_all((location for _, _, location in files), holds_patches=True))
    faults = [answer for answer in answers if isinstance(answer, UnavailableError)]
    if faults and not any(isinstance(answer, InputFile) for answer in answers):
        raise min(faults, key=lambda fault: isinstance(fault, ForbiddenError))


def published_layouts(folder: SubmissionFolder, assets: dict[str, str], context: Context) -> list[Layout]:
    """Where to look for the patches, in order: the submitter's repository, then the hosts."""
    hosts, name = context.config.swebench, base_name(folder.location)
    assets, fetcher = dict([*assets.items(), *context.entry.assets.items()]), context.fetcher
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
    fallback = PublishedTrajectories(trajs) if trajs else None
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
