import os
import re
import ssl
import tempfile

import pytest

from tests.support import cli, commit, git
from tests.support.model_server import ModelServer


@pytest.fixture(autouse=True)
def key(monkeypatch):
    """A made-up key, in place of every model, key and proxy variable of the machine."""
    for name in list(os.environ):
        if re.search(r"^(ANTHROPIC|OPENAI|CLAUDE|AZURE|OTEL|GITHUB|CI_)|PROXY|_KEY$|TOKEN", name, re.IGNORECASE):
            monkeypatch.delenv(name)
    shared = f"{tempfile.gettempdir()}/parsimony-test-rules-{os.getuid()}"  # compiling them takes seconds
    monkeypatch.setenv("KF_RULE_CACHE_DIR", os.environ.get("KF_RULE_CACHE_DIR", shared))
    made_up = "sk-made-up-0123456789"
    monkeypatch.setenv("ANTHROPIC_API_KEY", made_up)
    monkeypatch.setenv("OPENAI_API_KEY", made_up)
    return made_up


@pytest.fixture
def server(monkeypatch):
    # It speaks plain HTTP, and loading certificates takes a fifth of each review.
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *arguments, **options: None)
    with ModelServer() as running:
        yield running
    assert running.refusals == []


@pytest.fixture
def provider():
    """Tests of the protocol override this, to run with each."""
    return "openai"


@pytest.fixture
def repo(tmp_path):
    """On a branch that changes one line of src/app.py."""
    folder = tmp_path / "repo"
    commit(folder, {"src/app.py": "def mean(values):\n    return 0\n", "src/old.py": "A = 1\nB = 2\n"})
    git(folder, "switch", "-qc", "topic")
    commit(folder, {"src/app.py": "def mean(values):\n    return sum(values) / len(values)\n"})
    return folder


@pytest.fixture
def on_base(repo):
    """Commits files to main, after the branch left it."""

    def commit_there(files):
        git(repo, "switch", "-q", "main")
        commit(repo, files)
        git(repo, "switch", "-q", "-")

    return commit_there


@pytest.fixture
def review(repo, server, provider):
    return lambda *options, stdin=None: cli("review", "--repo", repo, *server.options(provider), *options, stdin=stdin)
