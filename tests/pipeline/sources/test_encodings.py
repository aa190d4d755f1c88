import json

import pytest

from parsimony.core.errors import InputError
from tests.support.inputs import TASKS, diff, load, task, write
from tests.support.web import serving

ID = "модель"
PATCH = diff("'да'")
TASK_TOML = f'[metadata]\ntask_id = "{ID}"\nrepository_url = "acme/calc"\nbase_commit_hash = "{"a" * 40}"\n'


def text(value):
    return json.dumps(value, ensure_ascii=False)


PREDICTIONS = text([{"instance_id": ID, "model_patch": PATCH}])
ENTRIES = {
    'predictions = "p.json"\noutcomes = "o.csv"': {"p.json": PREDICTIONS, "o.csv": f"task_id,resolved\n{ID},true\n"},
    'source = "s/*"': {"s/a/any.json": PREDICTIONS, "s/a/report.json": text({"resolved_ids": [ID]})},
    'source = "{url}/a"': {
        "a/preds.json": PREDICTIONS,
        "a/metadata.yaml": f"name: {ID}",
        f"a/logs/{ID}/report.json": text({ID: {"resolved": True}}),
    },
    'table = "t.csv"': {"t.csv": f'submission,task_id,patch,resolved\na,{ID},"{PATCH}",true\n'},
}


def in_cp1251(files):
    return {name: content.encode("cp1251") for name, content in files.items()}


@pytest.mark.parametrize("entry", ENTRIES)
def test_an_entry_reads_all_its_files_in_its_encoding_and_no_others(tmp_path, entry):
    write(tmp_path, in_cp1251(ENTRIES[entry]) | {"tasks.jsonl": text(task(ID)), "utf8.json": PREDICTIONS})
    with serving(tmp_path) as web:
        config = f'[[submissions]]\npredictions = "utf8.json"\n[[submissions]]\n{entry.format(url=web.url)}\n'
        tasks = {"tasks.jsonl": text(task(ID))}
        with pytest.raises(InputError, match=r"line \d.*`encoding` in its \[\[submissions\]\]"):
            load(tmp_path, config, tasks)
        _, attempts = load(tmp_path, config + 'encoding = "cp1251"', tasks)
    assert [(attempt.task_id, attempt.patch.decode(), attempt.outcome) for attempt in attempts] == [
        (ID, PATCH, "unknown"),
        (ID, PATCH, "resolved"),
    ]


@pytest.mark.parametrize(
    ("source", "files"), [("tasks.jsonl", {"tasks.jsonl": text(task(ID))}), ("all", {"all/t/task.toml": TASK_TOML})]
)
def test_tasks_are_read_in_their_encoding(tmp_path, source, files):
    config = TASKS.replace("tasks.jsonl", source)
    with pytest.raises(InputError, match=r"line \d.*`encoding` under \[tasks\]"):
        load(tmp_path, config, in_cp1251(files))
    benchmark, _ = load(tmp_path, config + 'encoding = "cp1251"', in_cp1251(files))
    assert [task.task_id for task in benchmark.tasks] == [ID]
