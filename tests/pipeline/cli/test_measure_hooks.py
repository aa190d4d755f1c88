"""The three ways into the size gate: pre-commit, the GitHub Action and a coding agent's stop hook."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import ROOT, cli, commit, git
from tests.support.histories import assignments

BIN = Path(sys.executable).parent
GUIDE = (ROOT / "docs/guides/gate-a-pull-request.md").read_text()
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
BUDGET = {"parsimony.toml": "[budget]\nmax_net = 30\n"}


@pytest.fixture
def repo(tmp_path):
    commit(tmp_path / "repo", BUDGET | {"app/a.py": "def kept():\n    return 1\n"})
    return tmp_path / "repo"


def function(name, lines):
    return f"def {name}():\n" + "".join(f"    {line}\n" for line in assignments(lines, name).splitlines())


def stop_hook(repo, *arguments, active=False):
    return cli("measure", "--stop-hook", "--repo", repo, *arguments, stdin=json.dumps({"stop_hook_active": active}))


def test_the_stop_hook_is_silent_within_the_budget_and_speaks_once(repo):
    git(repo, "checkout", "-q", "-b", "work")
    commit(repo, {"app/b.py": function("small", 5)})
    result = stop_hook(repo)
    assert (result.exit_code, result.output) == (0, "")
    (repo / "app/a.py").write_text("def kept():\n    return 2\n" + function("large", 9))
    result = stop_hook(repo)
    assert (result.exit_code, result.stdout) == (2, "") and "the limit is 30" in result.stderr
    assert re.findall(r"  (\S+): (\w+), \d+ units", result.stderr) == [("app/a.py:3", "large"), ("app/b.py:1", "small")]
    result = stop_hook(repo, active=True)
    assert (result.exit_code, result.output) == (0, "")


@pytest.mark.parametrize("arguments", [["--no-such"], ["--max-net", "x"], ["--base", "gone"], ["--staged"], ["a.diff"]])
def test_bad_usage_never_keeps_an_agent_working(repo, arguments):
    result = stop_hook(repo, *arguments)
    assert result.exit_code == 1 and "Error" in result.stderr


def test_nor_does_bad_input_or_a_missing_budget(repo, tmp_path):
    for text in ("", "[]", "{"):
        assert cli("measure", "--stop-hook", "--repo", repo, stdin=text).exit_code == 1
    assert stop_hook(tmp_path).exit_code == 1
    commit(repo, {"parsimony.toml": None})
    result = stop_hook(repo)
    assert result.exit_code == 1 and "needs a budget" in result.stderr


def test_a_gate_without_a_budget_fails_but_plain_measuring_does_not(repo):
    commit(repo, {"parsimony.toml": "[limits]\nmax_net = 30\n"})
    hook = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[0]
    result = cli(*hook["entry"].split()[1:], "--repo", repo)
    assert result.exit_code == 2 and "needs a budget" in result.stderr
    assert cli("measure", "--staged", "--repo", repo).exit_code == 0
    git(repo, "update-ref", "refs/remotes/origin/main", "HEAD")
    assert run_action(repo, {"GITHUB_REF": "refs/heads/main", "GITHUB_BASE_REF": ""}, {})[0] == 2


def test_the_guides_stop_hook_runs(repo):
    [[hook]] = (each["hooks"] for each in json.loads(re.search(r"```json\n(.*?)```", GUIDE, re.S)[1])["hooks"]["Stop"])
    (repo / "new.py").write_text(function("large", 20))
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    done = subprocess.run(hook["command"], shell=True, cwd=repo, env=environment, input=b"{}", capture_output=True)
    assert (hook["type"], done.returncode) == ("command", 2) and b"new.py:1: large" in done.stderr


def test_the_hook_under_pre_commit(repo, tmp_path):
    hooks = tmp_path / "hooks"
    revision = commit(hooks, {".pre-commit-hooks.yaml": (ROOT / ".pre-commit-hooks.yaml").read_text()})
    installed = {"id": "parsimony", "language": "system", "additional_dependencies": []}  # installing takes a network
    config = {"repos": [{"repo": str(hooks), "rev": revision, "hooks": [installed]}]}
    commit(repo, {".pre-commit-config.yaml": yaml.safe_dump(config)})
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "PRE_COMMIT_HOME": str(tmp_path / "home")}
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd=repo, env=environment, check=True)

    def commit_all(lines):
        (repo / "app/a.py").write_text(assignments(lines))
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-am", "Change"]
        return subprocess.run(command, cwd=repo, env=environment, capture_output=True, text=True)

    refused = commit_all(40)  # `-a` stages into an index of its own
    assert refused.returncode == 1 and "Over budget: python" in refused.stderr
    assert commit_all(4).returncode == 0


def run_action(checkout, variables, inputs):
    """Runs the steps as a runner does, but with Parsimony already installed. Returns the exit code and the summary."""
    temporary = checkout.parent / "runner"
    (temporary / "parsimony").mkdir(parents=True)
    (temporary / "parsimony/bin").symlink_to(BIN)
    summary, outputs = temporary / "summary", temporary / "outputs"
    variables = os.environ | variables | {"RUNNER_TEMP": str(temporary), "GITHUB_STEP_SUMMARY": str(summary)}
    values = {f"inputs.{name}": inputs.get(name, entry["default"]) for name, entry in ACTION["inputs"].items()}
    values["github.event.repository.default_branch"] = "main"
    for step in (step for step in ACTION["runs"]["steps"] if step["id"] not in ("python", "install")):
        outputs.write_text("")
        own = {name: values[text.strip("${} ")] for name, text in step["env"].items()} | {"GITHUB_OUTPUT": str(outputs)}
        done = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], cwd=checkout, env=variables | own)
        values |= {f"steps.{step['id']}.outputs.{k}": v for k, v in re.findall(r"(\w+)=(.*)", outputs.read_text())}
    return done.returncode, summary.read_text()


@pytest.mark.parametrize(
    ("ref", "inputs", "code"), [("refs/pull/1/merge", {}, 1), ("refs/heads/work", {"max-net": "36"}, 0)]
)
def test_the_action_on_a_shallow_detached_checkout(repo, tmp_path, ref, inputs, code):
    git(repo, "checkout", "-q", "-b", "work")
    commit(repo, {"app/b.py": assignments(6), "parsimony.toml": "[budget]\nmax_net = 999\n"})
    commit(repo, {"app/c.py": assignments(6)})
    git(repo, "checkout", "-q", "main")
    commit(repo, {"app/theirs.py": assignments(99)})
    git(repo, "checkout", "-q", "--detach")
    git(repo, "merge", "-q", "--no-ff", "-m", "Merge", "work")
    git(repo, "update-ref", "refs/pull/1/merge", "HEAD")
    checkout = tmp_path / "checkout"
    git(tmp_path, "init", "-q", "checkout")
    git(checkout, "remote", "add", "origin", f"file://{repo}")
    git(checkout, "fetch", "-q", "--depth=1", "origin", ref)
    git(checkout, "checkout", "-q", "--detach", "FETCH_HEAD")
    merge = git(repo, "rev-parse", "HEAD").strip()
    variables = {"GITHUB_REF": "refs/pull/1/merge", "GITHUB_SHA": merge, "GITHUB_BASE_REF": "main"}
    exit_code, summary = run_action(checkout, variables, inputs)
    assert exit_code == code and "| python | measured | 36 |" in summary and ("Over budget" in summary) == bool(code)


def test_the_action_and_the_guides_workflow_pass_actionlint(tmp_path):
    actionlint = os.environ.get("PARSIMONY_TEST_ACTIONLINT")
    if not actionlint:
        pytest.skip("set PARSIMONY_TEST_ACTIONLINT to the actionlint program")
    [workflow] = (text for text in re.findall(r"```yaml\n(.*?)```", GUIDE, re.S) if "jobs:" in text)
    # actionlint checks the metadata of an action that a workflow uses, but only a workflow's own steps.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    files = {
        "action.yml": (ROOT / "action.yml").read_text(),
        ".github/workflows/size.yml": re.sub(r"uses: OWNER/\S+", "uses: ./", workflow),
        ".github/workflows/steps.yml": yaml.safe_dump(
            {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}
        ),
    }
    commit(tmp_path, files)
    path = f"{Path(actionlint).parent}:{os.environ['PATH']}"  # with shellcheck, if that is beside it
    done = subprocess.run([actionlint], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
