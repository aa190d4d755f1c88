"""Helpers that several test modules share."""

import os
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from pipeline.cli import main

ROOT = Path(__file__).parents[2]


def cli(*arguments, stdin=None):
    """Run a command in this process. A traceback fails the test."""
    return CliRunner().invoke(main, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False)


def git(repo, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", "-C", repo, *identity, *arguments], check=True, capture_output=True)
    return done.stdout.decode()


def commit(repo, files, message="Change"):
    """Commit `files` (path -> text, bytes, or None to delete), creating the repository if need be."""
    repo = Path(repo)
    if not (repo / ".git").exists():
        repo.mkdir(parents=True, exist_ok=True)
        git(repo, "init", "-q", "-b", "main")
    for name, content in files.items():
        path = repo / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    git(repo, "add", "-A")
    git(repo, "commit", "-q", "--allow-empty", "-m", message)
    return git(repo, "rev-parse", "HEAD").strip()


def real_data():
    """The folder of real benchmark data, which is not part of the project."""
    folder = os.environ.get("PARSIMONY_TEST_DATA")
    if not folder:
        pytest.skip("set PARSIMONY_TEST_DATA to the folder of real benchmark data")
    return Path(folder).resolve()


def real_repo_url():
    """A --repo-url template for local mirrors of the real tasks' repositories."""
    template = os.environ.get("PARSIMONY_TEST_REPO_URL")
    if not template:
        pytest.skip("set PARSIMONY_TEST_REPO_URL to a template for local mirrors, such as /mirrors/{owner}/{name}")
    return template
