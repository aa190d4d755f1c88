"""Checks a task's fields. Its repository and commit go on to git and into paths, so only plain ones pass."""

import re

from pipeline.io.reading import Record, is_blank
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Task

_REPO = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}/(?!\.+$)[A-Za-z0-9_.][A-Za-z0-9_.-]{0,99}")
_REPO_ADDRESS = re.compile(r"https?://[^/]+/([^/]+/[^/]+?)(\.git)?/?")
_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")


def repo_name(text: str) -> str | None:
    """`owner/name`, from itself or from a repository's web address."""
    address = _REPO_ADDRESS.fullmatch(without_secrets(text))
    name = address[1] if address else text
    return name if _REPO.fullmatch(name) else None


def task_from(record: Record) -> Task:
    """Its language is empty where the record gives none."""
    repo, commit = repo_name(record.text("repo")), record.text("base_commit")
    if repo is None:
        raise record.error("repo", "is not a repository's name; write it as owner/name")
    if not _COMMIT.fullmatch(commit):
        raise record.error("base_commit", "is not a commit; write its 7 to 64 hex digits")
    language, test_patch = record.optional_text("language"), record.patch("test_patch")
    return Task(
        task_id=record.text("task_id"),
        repo=repo,
        base_commit=commit.lower(),
        language="" if language is None or is_blank(language) else language,
        reference_patch=record.patch("patch") or None,  # data sets withhold a reference by leaving it empty
        test_patch=test_patch.decode(errors="replace") if test_patch else None,
    )
