"""The workflow in docs/review.md: linted, and its steps run against a local origin, with a stand-in for `gh`."""

import os
import re
import subprocess
import sys

import pytest
import yaml

from tests.support import ROOT, commit, git
from tests.support.model_server import finding, report

[WORKFLOW] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/review.md").read_text(), re.DOTALL)
PROGRAMS = {
    "parsimony": f'PYTHONPATH="{ROOT}" exec "{sys.executable}" -m pipeline "$@"',
    "pipx": "true",
    "gh": """case "$1 $2" in
        "pr view") printf 'host/%s\\n' us/app/issues/1 us/app/issues/2 them/app/issues/3 ;;
        "api repos/us/app/issues/2") echo CONTRIBUTOR ;;
        "api "*) echo OWNER ;;
        "issue view") echo "Ticket $3." ;;
        "pr comment") cp "$5" "$RUNNER_TEMP/posted" ;;
    esac""",
}


def test_it_passes_actionlint():
    if not (program := os.environ.get("PARSIMONY_TEST_ACTIONLINT")):
        pytest.skip("set PARSIMONY_TEST_ACTIONLINT to the actionlint program")
    path = f"{os.path.dirname(program)}:{os.environ['PATH']}"  # shellcheck is beside it
    done = subprocess.run([program, "-"], input=WORKFLOW, env={"PATH": path}, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def run_job(origin, folder, values, environment):
    """Runs the steps in a new clone, as a runner does, and returns the names of those that failed."""
    git(origin, "clone", "-q", "--no-local", "--single-branch", "--branch=main", origin, folder / "work")
    job = yaml.safe_load(re.sub(r"\$\{\{ (\S+) \}\}", lambda match: values[match[1]], WORKFLOW))["jobs"]["review"]
    failed = []
    for step in job["steps"]:
        if "run" in step and (not failed or step.get("if") == "always()"):
            variables = environment | job["env"] | step.get("env", {}) | {"RUNNER_TEMP": folder}
            variables = {name: str(value) for name, value in variables.items()}
            if subprocess.run(["bash", "-ec", step["run"]], cwd=folder / "work", env=variables).returncode:
                failed.append(step["name"])
    return failed


def test_three_failing_pushes_give_two_rounds_and_a_hand_over(repo, server, tmp_path, key):
    (tmp_path / "bin").mkdir()
    for name, script in PROGRAMS.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    environment = dict(os.environ, GITHUB_BASE_REF="main", GITHUB_HEAD_REF="topic")
    environment |= {"GITHUB_SERVER_URL": "host", "GITHUB_REPOSITORY": "us/app"}
    environment |= {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "ANTHROPIC_BASE_URL": server.url("anthropic")}
    values = {"github.event.pull_request.number": "7", "github.token": "made-up", "secrets.ANTHROPIC_API_KEY": key}
    values |= {"vars.PARSIMONY_SOURCE": "unused", "vars.REVIEW_MODEL": "judge-1"}
    server.script = [report(finding())]
    for number, expected in enumerate(["round 1 of 2", "round 2 of 2", "No review of"], 1):
        values["github.event.pull_request.head.sha"] = commit(repo, {"src/more.py": f"X = {number}\n"})
        assert run_job(repo, tmp_path / str(number), values, environment) == ["Review"]
        assert expected in (tmp_path / str(number) / "posted").read_text()
        assert len(server.requests) == min(number, 2)
    assert re.findall(r"Ticket \d", server.requests[0]["system"]) == ["Ticket 1"]

    (tmp_path / "bin/parsimony").write_text("#!/bin/sh\nexit 2\n")
    assert run_job(repo, tmp_path / "error", values, environment) == ["Review"]
    assert "No verdict" in (tmp_path / "error/posted").read_text()
