"""`parsimony setup typescript`, with a stand-in for npm that copies the real package."""

import os
import subprocess
import sys

import pytest

from parsimony.languages.typescript.package import Location
from tests.support import cli
from tests.support.typescript import typescript_folder


@pytest.fixture
def npm(tmp_path, monkeypatch):
    """Called with what npm does after it has installed. Returns the log of its arguments."""
    package, log = Location(folder=str(typescript_folder())).find(), tmp_path / "npm.log"
    monkeypatch.delenv("PARSIMONY_TYPESCRIPT")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def write(then=""):
        (tmp_path / "npm").write_text(f"""#!/bin/sh
            echo "$@" >> '{log}'
            mkdir -p node_modules/typescript/lib && cd node_modules/typescript
            cp '{package}/package.json' . && cp '{package}/lib/typescript.js' lib
            {then}
        """)
        (tmp_path / "npm").chmod(0o755)
        return log

    return write


def test_it_installs_once_prints_the_folder_and_runs_no_scripts(npm, tmp_path):
    log, cache = npm(), tmp_path / "my cache"
    for _ in range(2):
        result = cli("setup", "typescript", "--cache", cache)
        assert (result.exit_code, result.stdout) == (0, f"{Location(cache).find()}\n")
    (call,) = log.read_text().splitlines()
    assert {"--ignore-scripts", "typescript@5.9.3"} <= set(call.split())
    assert "registry" not in call


def test_several_at_once_install_once(npm, tmp_path):
    log = npm("sleep 1")
    command = [sys.executable, "-m", "pipeline", "setup", "typescript", "--cache", tmp_path / "cache"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert {process.communicate()[0] for process in processes} == {f"{Location(tmp_path / 'cache').find()}\n"}
    assert len(log.read_text().splitlines()) == 1


def test_a_damaged_copy_is_replaced(npm, tmp_path):
    npm()
    cli("setup", "typescript", "--cache", tmp_path)
    library = Location(tmp_path).find() / "lib/typescript.js"
    intact = library.read_bytes()
    library.write_bytes(intact[:100])
    assert cli("setup", "typescript", "--cache", tmp_path).exit_code == 0
    assert library.read_bytes() == intact


@pytest.mark.parametrize(
    ("then", "cause"), [("echo no network >&2; exit 7", "no network"), ("echo >> lib/typescript.js", "checksum")]
)
def test_a_failure_leaves_nothing_behind(npm, tmp_path, then, cause):
    npm(then)
    result = cli("setup", "typescript", "--cache", tmp_path)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
    assert not [path for path in (tmp_path / "parsers").iterdir() if path.is_dir()]


def test_without_node_it_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = cli("setup", "typescript", "--cache", tmp_path)
    assert result.exit_code == 2
    assert "Install Node.js" in result.stderr
