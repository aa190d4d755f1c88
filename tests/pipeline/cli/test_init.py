import pytest

from pipeline.io.config_files import load_config
from pipeline.sources import load_benchmark
from tests.support import cli
from tests.support.inputs import diff, json_lines, predictions, task, write


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(
        tmp_path,
        {
            "tasks.jsonl": json_lines([task("t1")]),
            "submissions/a/all_preds.jsonl": predictions("t1"),
            'submissions/b "2"/logs/t1/patch.diff': diff(1),
            "rollouts/0.csv": "submission,task_id,patch,resolved\nc,t1,x,1\n",
        },
    )
    return tmp_path


def names(config):
    benchmark = load_benchmark(load_config(str(config)), cache=config.parent / "cache")
    return [attempt.submission for attempt in benchmark.attempts()]


def test_finds_the_usual_names_by_itself(folder):
    result = cli("init")
    assert "Tasks: 1, submissions: 2" in result.stderr
    assert names(folder / "benchmark.toml") == ["a", 'b "2"']


@pytest.mark.parametrize(
    ("submissions", "expected"),
    [
        (["submissions/"], ["a", 'b "2"']),
        (['submissions/b "2"'], ['b "2"']),
        (["submissions/a/all_preds.jsonl"], ["a"]),
        (["rollouts"], ["c"]),
        (["rollouts/0.csv"], ["c"]),
        ([], []),
    ],
)
def test_the_config_works_from_its_own_folder(folder, submissions, expected):
    assert cli("init", "tasks.jsonl", *submissions, "--out", "conf/x.toml", "--repo-url", "m/{name}").exit_code == 0
    assert names(folder / "conf/x.toml") == expected
    assert load_config("conf/x.toml").repos.url == f"{folder}/m/{{name}}"


def test_replaces_a_file_only_by_force(folder):
    write(folder, {"benchmark.toml": "mine"})
    assert cli("init").exit_code == 2
    assert (folder / "benchmark.toml").read_text() == "mine"
    assert cli("init", "--force").exit_code == 0


@pytest.mark.parametrize("arguments", [["absent.json"], ["tasks.jsonl", "absent"], ["rollouts/0.csv"]])
def test_writes_nothing_for_inputs_that_cannot_be_read(folder, arguments):
    result = cli("init", *arguments)
    assert (result.exit_code, arguments[-1] in result.stderr) == (2, True)
    assert not (folder / "benchmark.toml").exists()


def test_a_table_of_scores_does_not_make_a_folder_one_submission(folder):
    write(folder, {"submissions/results.csv": "submission,score\na,1\n"})
    assert cli("init").exit_code == 0
    assert names(folder / "benchmark.toml") == ["a", 'b "2"']


def test_the_encoding_and_the_threshold_go_into_the_config(folder):
    write(folder, {"t.csv": "submission,task_id,patch,reward\ncaf\xe9,t1,x,0.5\n".encode("cp1252")})
    assert "--encoding" in cli("init", "tasks.jsonl", "t.csv").stderr
    assert "--threshold" in cli("init", "tasks.jsonl", "t.csv", "--encoding", "cp1252").stderr
    assert cli("init", "tasks.jsonl", "t.csv", "--encoding", "cp1252", "--threshold", "0.5").exit_code == 0
    assert names(folder / "benchmark.toml") == ["caf\xe9"]


def test_a_path_template(folder):
    assert "as a path template" in cli("init", "tasks.jsonl", "submissions/*/logs/{task}/patch.diff").stderr
