"""Finding the TypeScript parser, and keeping its Node process honest."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from parsimony.core.errors import MissingPrerequisiteError
from parsimony.languages import parser_versions, require
from parsimony.languages.typescript.package import Location
from parsimony.languages.typescript.process import PARSER
from pipeline.execution.measuring import Parsers
from tests.support.languages import DIALECTS, units
from tests.support.typescript import typescript_folder


@pytest.fixture(autouse=True)
def _default_location():
    PARSER.look_in(Location())
    yield
    PARSER.look_in(Location())


def name_in(source):
    return units("javascript", source).labels[0].removeprefix("Identifier\t")


def stand_in(folder, version="5.9.3", code=""):
    (folder / "lib").mkdir(parents=True)
    (folder / "package.json").write_text(json.dumps({"name": "typescript", "version": version}))
    (folder / "lib/typescript.js").write_text(code)
    return folder


def test_one_process_serves_every_file_and_thread():
    assert name_in("first") == "first"
    pid, names = PARSER.pid, [f"name{number}" for number in range(50)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(name_in, names)) == names
    assert PARSER.pid == pid


def test_a_dead_process_is_replaced():
    name_in("first")
    os.kill(PARSER.pid, signal.SIGKILL)
    assert name_in("second") == "second"


@pytest.mark.parametrize("size", [1, 100_000], ids=["while waiting", "while sending"])
def test_an_interrupted_request_never_answers_for_the_next(size):
    def interrupt(*_):
        raise KeyboardInterrupt

    name_in("first")
    node = psutil.Process(PARSER.pid)
    node.suspend()
    while node.status() != psutil.STATUS_STOPPED:  # on a busy machine it could still answer
        time.sleep(0.01)
    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            name_in("interrupted;" * size)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert not node.is_running()
    assert name_in("second") == "second"


def test_a_file_that_always_ends_node_is_an_error_and_costs_no_other(tmp_path):
    code = f"""
        const ts = require({json.dumps(str(Location(folder=str(typescript_folder())).find() / "lib/typescript.js"))});
        const createSourceFile = (name, text, options) =>
            text === "fatal" ? process.exit(1) : ts.createSourceFile(name, text, options);
        module.exports = {{ ...ts, createSourceFile }};
    """
    Parsers(typescript=str(stand_in(tmp_path, code=code))).require(["javascript"])
    with pytest.raises(MemoryError, match="Node ended twice"):
        name_in("fatal")
    assert name_in("harmless") == "harmless"
    PARSER.stop()


def test_a_mistake_that_trips_an_assertion_of_the_parser_is_a_syntax_error():
    result = DIALECTS["typescript"].measure("a();\n", "async function f() {\n@a\nawait x()\n}\n")
    assert result.status == "syntax_error" and "the parser gave up" in result.detail
    assert name_in("harmless") == "harmless"


def test_node_ends_with_its_parent_even_if_its_input_stays_open():
    typescript_folder()
    script = """if True:
        import os, sys
        from parsimony.languages.typescript.process import PARSER
        PARSER.require()
        if os.fork():
            print(PARSER.pid, flush=True)
        sys.stdin.read()  # the fork holds Node's pipes until the test ends
    """
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        node = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        deadline = time.monotonic() + 30
        while is_alive(node) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not is_alive(node)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_nothing_is_loaded_from_the_working_folder(tmp_path, monkeypatch):
    typescript_folder()
    trace = tmp_path / "loaded"
    package = stand_in(tmp_path / "node_modules/typescript", code=f"require('fs').writeFileSync('{trace}', '')")
    (tmp_path / "node").write_text(f"#!/bin/sh\ntouch {trace}")
    (tmp_path / "node").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f".{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("NODE_OPTIONS", f"--require {package}/lib/typescript.js")
    PARSER.stop()
    assert name_in("first") == "first"
    monkeypatch.delenv("PARSIMONY_TYPESCRIPT")
    with pytest.raises(MissingPrerequisiteError, match="Run: parsimony setup typescript"):
        require("typescript")
    assert not trace.exists()


def test_the_config_comes_before_the_variable_and_that_before_the_cache(tmp_path, monkeypatch):
    cached = stand_in(Location(tmp_path).cached)
    named, configured = stand_in(tmp_path / "named"), stand_in(tmp_path / "project/node_modules/typescript")
    monkeypatch.delenv("PARSIMONY_TYPESCRIPT", raising=False)
    assert Location(tmp_path).find() == cached
    monkeypatch.setenv("PARSIMONY_TYPESCRIPT", str(named))
    assert Location(tmp_path).find() == named
    assert Location(tmp_path, str(tmp_path / "project")).find() == configured


@pytest.mark.parametrize(
    ("version", "code", "problem"),
    [
        ("5.8.2", "", "holds typescript 5.8.2"),
        ("5.9.3", "exports.version = '5.8.2'", "it is version 5.8.2"),
        ("5.9.3", "cut off (", "cannot load typescript 5.9.3 .*SyntaxError"),
    ],
)
def test_another_version_or_a_damaged_package_is_refused(tmp_path, version, code, problem):
    typescript_folder()
    with pytest.raises(MissingPrerequisiteError, match=f"{problem}.*parsimony setup typescript"):
        Parsers(typescript=str(stand_in(tmp_path, version, code))).require(["typescript"])


def test_without_node_only_scripts_cannot_be_measured(monkeypatch):
    monkeypatch.setenv("PATH", "")
    PARSER.stop()
    Parsers().require(["python", "go", "ruby"])
    assert parser_versions("javascript") == {"typescript": "5.9.3"}
    with pytest.raises(MissingPrerequisiteError, match=r"Install Node\.js"):
        Parsers().require(["javascript"])
