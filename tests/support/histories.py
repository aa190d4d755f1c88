"""Builds repositories with a history, and reads the runs made of them."""

import os
import subprocess
from unittest.mock import patch

from pipeline.query import load_run
from tests.support import cli, commit, git

OPUS = "Co-Authored-By: Claude Opus 4.6 <noreply@anthropic.com>"
SONNET = "Co-Authored-By: Claude Sonnet 4.5 <noreply@anthropic.com>"
DEPENDABOT = ("dependabot[bot]", "49699333+dependabot[bot]@users.noreply.github.com")


def assignments(count, prefix="v"):
    """Python source of three units for each line."""
    return "".join(f"{prefix}{number} = {number}\n" for number in range(count))


def change(repo, files, mark="", *, author=None, date=None):
    variables = dict(zip(("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"), author or (), strict=False))
    with patch.dict(os.environ, variables | ({"GIT_COMMITTER_DATE": date} if date else {})):
        return commit(repo, files, f"Change\n\n{mark}")


def merge(repo, branch, message="Merge", *, date=None):
    git(repo, "checkout", "-q", "main")
    with patch.dict(os.environ, {"GIT_COMMITTER_DATE": date} if date else {}):
        git(repo, "merge", "-q", "--no-ff", "-m", message, branch)
    return git(repo, "rev-parse", "HEAD").strip()


def lose_blob(repo, name):
    """Remove the content of `REV:PATH`, as from a partial clone."""
    blob = git(repo, "rev-parse", name).strip()
    (repo / ".git" / "objects" / blob[:2] / blob[2:]).unlink()


def clone(source, target, *options):
    subprocess.run(["git", "clone", "-q", *options, f"file://{source}", target], check=True, capture_output=True)
    return target


def history(repo, out, *options):
    return cli("history", repo, "--out", out, "--workers", 0, *options)


def query(out, sql):
    run = load_run(out)
    with run.connection:
        return run.connection.execute(sql).fetchall()


def by_commit(out, columns):
    return {task_id: tuple(values) for task_id, *values in query(out, f"SELECT task_id, {columns} FROM attempts")}
