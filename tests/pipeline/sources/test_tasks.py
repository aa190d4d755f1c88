import csv
from collections import Counter

import pytest

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.model.benchmark import Task
from tests.support import commit, real_data
from tests.support.inputs import TASKS, diff, json_lines, load, task

MIXED = [task("t1"), task("t2", "Acme/Web", language="JS"), task("t3", "Acme/Web", language="go")]
DEEPSWE = {
    "tasks/one/task.toml": '[metadata]\ntask_id = "one"\nlanguage = "go"\n'
    'repository_url = "https://github.com/acme/calc.git"\nbase_commit_hash = "ABC1234"\n',
    "tasks/one/solution/solution.patch": diff(1),
}
ONE = Task("one", "acme/calc", "abc1234", "go", diff(1).encode())


def tasks(tmp_path, rows, config=""):
    return load(tmp_path, TASKS + config, {"tasks.jsonl": json_lines(rows)})[0].tasks


def test_a_config_without_submissions_has_only_tasks(tmp_path):
    benchmark, attempts = load(tmp_path, "", {"tasks.jsonl": json_lines([task("t1", test_patch="tests")])})
    assert benchmark.tasks == [Task("t1", "acme/calc", "a" * 40, "python", diff(1).encode(), "tests")]
    assert (attempts, list(benchmark.inputs)) == ([], [f"{tmp_path}/tasks.jsonl"])


@pytest.mark.parametrize(
    ("config", "ids"),
    [('repos = ["acme/web"]', ["t2", "t3"]), ('ids = ["t3", "t1"]', ["t1", "t3"]), ('language = "JavaScript"', ["t2"])],
)
def test_filters(tmp_path, config, ids):
    assert [task.task_id for task in tasks(tmp_path, MIXED, config)] == ids


@pytest.mark.parametrize(
    ("rows", "config", "message"),
    [
        (MIXED, 'repos = ["acme/calk"]', "did you mean 'acme/calc'"),
        (MIXED, 'ids = ["t1"]\nlanguage = "go"', "no task .* passes all"),
        ([task("t1"), task("t1")], "", "line 2: the task 't1' is also at .*line 1"),
        ([], "", "holds no tasks"),
        *(([task("t1", repo)], "", "line 1: `repo`") for repo in ["calc", "-o/x", "a/..", "../a/b", "ext::sh/x"]),
        *(([task("t1", base_commit=sha)], "", "line 1: `base_commit`") for sha in ["main", "abc", "--all", ""]),
    ],
)
def test_bad_tasks_are_refused(tmp_path, rows, config, message):
    with pytest.raises(InputError, match=message):
        tasks(tmp_path, rows, config)


@pytest.mark.parametrize(
    ("paths", "language"),
    [
        (["src/a.c", "src/a.h", "tools/gen.py"], "c"),
        (["src/a.c", "tools/gen.py"], "c"),
        (["src/a.cc", "src/b.cc", "src/a.h", "tools/a.py", "tools/b.py"], "c++"),
        (["lib/a.rb", "test/a.py", "docs/b.py"], "ruby"),
        (["pkg/a.py", "vendor/a.c", "vendor/b.c"], "python"),
        (["setup.py", "README.md"], "python"),
        (["a.go", "b.go", "web/c.ts"], "go"),
        (["src/a.ts", "src/b.ts", "src/c.js"], "typescript"),
    ],
)
def test_a_repository_has_the_language_of_most_of_its_in_scope_files(tmp_path, paths, language):
    rows = [task(path, patch=diff(1, path)) for path in paths]
    assert [task.language for task in tasks(tmp_path, rows, f'ids = ["{paths[-1]}"]')] == [language]


def test_the_config_has_the_last_word_on_a_language(tmp_path):
    found = tasks(tmp_path, MIXED, 'repo_languages = { "ACME/web" = "php" }')
    assert [task.language for task in found] == ["python", "php", "php"]


def test_an_assumed_language_is_reported(tmp_path):
    benchmark, _ = load(tmp_path, "", {"tasks.jsonl": json_lines([task("t1", patch="")])})
    assert (benchmark.tasks[0].language, benchmark.tasks[0].reference_patch) == ("python", None)
    assert "nothing shows the language of acme/calc" in benchmark.notes[0]


@pytest.mark.parametrize("source", [".", "tasks"])
def test_deepswe_tasks_from_a_folder(tmp_path, source):
    assert load(tmp_path, f'[tasks]\nsource = "{source}"', DEEPSWE)[0].tasks == [ONE]


def test_deepswe_tasks_from_a_pinned_commit(tmp_path):
    pinned = commit(tmp_path / "repo", DEEPSWE)
    commit(tmp_path / "repo", {"tasks/one/solution/solution.patch": diff(2)})
    config = f'[tasks]\nsource = "repo"\ncommit = "{pinned}"'
    benchmark, _ = load(tmp_path, config)
    assert (benchmark.tasks, len(benchmark.inputs)) == ([ONE], 2)
    with pytest.raises(ParsimonyError, match="has no commit"):
        load(tmp_path, config.replace(pinned, "b" * 40))
    (tmp_path / "repo").rename(tmp_path / "gone")
    assert load(tmp_path, config, offline=True)[0].tasks == [ONE]


def test_the_real_deepswe_tasks(tmp_path):
    found = load(tmp_path, f'[tasks]\nsource = "{real_data()}/deepswe"')[0].tasks
    assert len(found) == 113
    assert all(task.reference_patch and not task.repo.endswith(".git") for task in found)


def test_the_real_multilingual_tasks(tmp_path):
    found = load(tmp_path, f'[tasks]\nsource = "{real_data()}/multilingual/tasks.parquet"')[0].tasks
    languages = {task.task_id: task.language for task in found}
    rows = csv.DictReader((real_data() / "published/reference-net-units.csv").read_text().splitlines())
    published = {row["task_id"]: row["language"] for row in rows if row["benchmark"] != "deepswe"}
    assert published.items() <= languages.items()
    repos = Counter({task.repo: task.language for task in found}.values())
    assert (repos["c"] + repos["c++"], repos["ruby"], repos["java"], repos["python"]) == (6, 6, 6, 0)


def test_tasks_without_a_column_of_references_are_noted(tmp_path):
    rows = [{"instance_id": "t1", "repo": "a/b", "base_commit": "a" * 40, "Solution": "diff"}]
    benchmark, _ = load(tmp_path, "", {"tasks.jsonl": json_lines(rows)})
    assert "tasks.jsonl has no `patch` column" in benchmark.notes[0]


def test_columns_name_a_tasks_fields(tmp_path):
    rows = [{"key": "t1", "git": {"repo": "acme/calc", "sha": "a" * 40}, "problem_statement": "Mend it.\n"}]
    [found] = tasks(tmp_path, rows, 'columns = { task_id = "key", repo = "git.repo", base_commit = "git.sha" }')
    assert (found.task_id, found.repo, found.problem_statement) == ("t1", "acme/calc", "Mend it.\n")


def test_a_deepswe_tasks_instruction_is_its_problem_statement(tmp_path):
    toml = f'[metadata]\nrepository_url = "https://example.com/acme/calc"\nbase_commit_hash = "{"a" * 40}"'
    files = {"d/t1/task.toml": toml, "d/t1/instruction.md": "Add it.", "d/t2/task.toml": toml}
    benchmark, _ = load(tmp_path, '[tasks]\nsource = "d"', files)
    assert [each.problem_statement for each in benchmark.tasks] == ["Add it.", None]


def test_a_saved_data_set_is_read_by_its_split(tmp_path):
    files = {"d/dataset_dict.json": {"splits": ["dev", "test"]}}
    files |= {f"d/{split}/data.jsonl": json_lines([task(split)]) for split in ["dev", "test"]}
    for config, expected in [("", "test"), ('split = "dev"', "dev")]:
        assert [each.task_id for each in load(tmp_path, f'[tasks]\nsource = "d"\n{config}', files)[0].tasks] == [
            expected
        ]
