"""SWE-smith's tasks. Each is a branch on which a bug was planted, and its `patch` is what planted it."""

import re
from dataclasses import replace
from functools import cache

from parsimony.core.errors import BaseUnavailableError, InputError
from pipeline.io.downloads.remote import UnavailableError
from pipeline.model.benchmark import Task
from pipeline.repos.clones import CloneCache


def is_swesmith(task_id: str, repo: str) -> bool:
    """True for an id that extends the name of a repository like `owner__name.1a2b3c4d`."""
    name = repo.partition("/")[2]
    return task_id.startswith(f"{name}.") and re.fullmatch(r".+__.+\.[0-9a-f]{7,}", name) is not None


def with_swesmith_bases(tasks: dict[str, Task], clones: CloneCache) -> dict[str, Task]:
    """The tasks. Those of SWE-smith have no reference, and start at their branch unless they state a commit."""
    branch_tips = cache(clones.branch_tips)

    def mended(task: Task) -> Task:
        try:
            commit = task.base_commit or branch_tips(task.repo).get(task.task_id)
        except BaseUnavailableError as error:
            raise UnavailableError(f"the branches of {task.repo}", str(error)) from error
        if commit is None:
            raise InputError(
                f"{task.repo} has no branch {task.task_id!r} for that task to start at; "
                "check `repos.url`, give the task a `base_commit`, or leave it out"
            )
        return replace(task, base_commit=commit, reference_patch=None)

    return {task_id: mended(task) if is_swesmith(task_id, task.repo) else task for task_id, task in tasks.items()}
