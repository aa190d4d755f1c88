import csv
import json

import fsspec
import pytest

from parsimony.core.config_files import parse_toml, validate_config
from parsimony.core.errors import InputError
from parsimony.core.scope import Scope
from pipeline.io.config_files import config_from_manifest, load_config, shipped_folder
from pipeline.model.config import ScopeConfig
from tests.support import real_data
from tests.support.inputs import TASKS


def config(tmp_path, text, encoding="utf-8"):
    (tmp_path / "bench.toml").write_bytes(text.encode(encoding))
    return load_config(str(tmp_path / "bench.toml"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_relative_paths_start_at_the_file(tmp_path, encoding):
    text = f'output = "../out"\n{TASKS}[repos]\nurl = "mirrors/{{name}}"\n[parsers]\ntypescript = "ts"\n'
    loaded = config(tmp_path, text.replace("\n", "\r\n"), encoding)
    assert (loaded.name, loaded.output) == ("bench", str(tmp_path.parent / "out"))
    assert (loaded.tasks.source, loaded.repos.url) == (f"{tmp_path}/tasks.jsonl", f"{tmp_path}/mirrors/{{name}}")
    assert loaded.parsers.typescript == f"{tmp_path}/ts"


@pytest.mark.parametrize("url", ["git@example.com:{owner}/{name}.git", "ssh://example.com/{name}", "/srv/{name}"])
def test_addresses_are_left_alone(tmp_path, url):
    assert config(tmp_path, f'{TASKS}[repos]\nurl = "{url}"').repos.url == url


def test_paths_in_a_remote_config_start_at_its_url():
    fsspec.filesystem("memory").pipe_file("/team/configs/a.toml", b'[tasks]\nsource = "../tasks.csv"')
    assert load_config("memory://team/configs/a.toml").tasks.source == "memory://team/tasks.csv"


def test_scope_and_single_values(tmp_path):
    loaded = config(tmp_path, f'python = 3.14\n{TASKS}[scope]\nexclude = "gen/"\nnew_root_files = true')
    assert loaded.python == "3.14"
    assert loaded.scope.as_scope() == Scope(exclude=("gen/",), new_root_files=True)


def test_the_manifests_copy_has_no_secrets_and_turns_back(tmp_path):
    plain = config(tmp_path, f'{TASKS}[[submissions]]\ntable = "https://example.com/a.csv"\nranked = false')
    secret = config(
        tmp_path, f'{TASKS}[[submissions]]\ntable = "https://me:pw@example.com/a.csv?sig=1"\nranked = false'
    )
    assert config_from_manifest(json.loads(json.dumps(secret.for_manifest()))) == plain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[tasks]\nsorce = "a"', "line 2: unknown key `tasks.sorce`; did you mean `source`"),
        (TASKS + 'output = "a"', "line 3: unknown key `tasks.output`; move it to the top"),
        (TASKS + "ranked = true", r"belongs under \[\[submissions\]\]"),
        (TASKS + '[[submissions]]\nsource = "a"\n[[submissions]]\nlable = "b"', "line 6: .* did you mean `label`"),
        (TASKS + '[[submissions]]\nname = "a"', "line 3: .* needs one of `source`"),
        (TASKS + '[[submissions]]\nsource = "a"\ntable = "b"', "both `source` and `table`"),
        (TASKS + '[[submissions]]\ntable = "a"\ncolumns = { task = "id" }', "line 5: .*'task_id'"),
        (TASKS + '[[submissions]]\nsource = "a"\nranked = "often"', "line 5: `submissions.ranked` should be"),
        (TASKS + '[submissions]\nsource = "a"', "two brackets"),
        (TASKS + '[[submissions]]\nswebench = "a"', "needs `experiments`"),
        (TASKS + 'commit = "--upload-pack=x"', "hex digits"),
        (TASKS + 'encoding = "ansi"', "line 3: `tasks.encoding` 'ansi' is not a known encoding"),
        ('name = "a"', r"has no tasks; add \[tasks\] with `source`"),
        ('tasks = "a.json"', r"write \[tasks\]"),
        ('output = "C:\\Users"', "write paths with /"),
        ("name = \n", "not valid TOML: .*line 1"),
    ],
)
def test_mistakes_name_the_place_and_the_fix(tmp_path, text, message):
    with pytest.raises(InputError, match=f"bench.toml.*{message}"):
        config(tmp_path, text)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("new-root-files = 7", "line 5: `tool.x.scope.new_root_files` should be"),
        ("exlude = []", "line 5: unknown key `tool.x.scope.exlude`; did you mean `exclude`"),
        ("api_key = 1", "line 5: .*; use the environment"),
    ],
)
def test_a_section_of_a_shared_file_is_named_in_full(line, message):
    text = f"[tool.other]\nexlude = 1\napi_key = 1\n[tool.x.scope]\n{line}"
    values = {key.replace("-", "_"): value for key, value in parse_toml(line, "f").items()}
    with pytest.raises(InputError, match=message):
        validate_config(ScopeConfig, values, "f", text, section="tool.x.scope", hints={".*key": "use the environment"})


def test_a_config_in_a_legacy_encoding_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"bench.toml, line 3: not valid UTF-8; save the file as UTF-8$"):
        config(tmp_path, f"{TASKS}# caf\xe9", "cp1252")


@pytest.mark.parametrize("name", ["deepswe", "configs/deepswe.toml", "./configs/deepswe.toml"])
def test_shipped_configs_load_from_any_folder(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert load_config(name).output == str(tmp_path / "runs" / "deepswe")


def test_an_absent_config_lists_the_shipped_ones(tmp_path):
    with pytest.raises(InputError, match=r"deepswe, swebench-multilingual, swebench-verified"):
        load_config(str(tmp_path / "deepswe.toml"))


@pytest.mark.parametrize("path", sorted(shipped_folder().glob("*.toml")), ids=lambda path: path.stem)
def test_shipped_submissions_have_labels_and_harnesses(path):
    loaded = load_config(str(path))
    assert loaded.name == path.stem
    assert all(entry.label and entry.harness for entry in loaded.submissions)


@pytest.mark.parametrize(
    ("name", "board", "column"),
    [("deepswe", "deepswe-python-board.csv", "submission"), ("swebench-verified", "verified-board.csv", "agent")],
)
def test_shipped_configs_list_the_published_boards(name, board, column):
    rows = csv.DictReader((real_data() / "published" / board).read_text().splitlines())
    hosted = {row[column]: row["name"] for row in rows if row[column] != "glm-5.1-evalscope"}
    assert {entry.swebench or entry.deepswe: entry.label for entry in load_config(name).submissions} == hosted
