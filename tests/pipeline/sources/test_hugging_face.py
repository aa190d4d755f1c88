import pytest

from parsimony.core.errors import InputError
from tests.support.inputs import json_lines, load, task, write
from tests.support.web import serving

COMMIT = "c0ffee".ljust(40, "0")
CONFIG = '[downloads]\nbackoff = 0\n[tasks]\nsource = "hf://datasets/o/d"\n'
LISTING = "api/datasets/o/d/revision/main"
PARTS = {"data/test-00000-of-00002.jsonl": "t1", "data/test-00001-of-00002.jsonl": "t2", "data/dev.jsonl": "t3"}
FILE = f"datasets/o/d/resolve/{COMMIT}/data/test-00000-of-00002.jsonl"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    listing = {"sha": COMMIT, "siblings": [{"rfilename": name} for name in ["README.md", *PARTS]]}
    files = {f"datasets/o/d/resolve/{COMMIT}/{name}": json_lines([task(t)]) for name, t in PARTS.items()}
    write(tmp_path / "hub", files | {LISTING: listing, f"api/datasets/o/d/revision/{COMMIT}": listing})
    with serving(tmp_path / "hub") as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", "made-up")
        yield server


def test_one_split_is_read_and_nothing_else_is_asked_for(tmp_path, hub):
    benchmark, _ = load(tmp_path, CONFIG)
    assert [task.task_id for task in benchmark.tasks] == ["t1", "t2"]
    assert hub.paths() == [LISTING, FILE, FILE.replace("00000-", "00001-")]
    assert list(benchmark.inputs) == [f"{hub.url}/{path}" for path in hub.paths()[1:]]
    with pytest.raises(InputError, match="no split 'train'"):
        load(tmp_path, CONFIG + 'split = "train"')


@pytest.mark.parametrize(("revision", "asked"), [("main", [LISTING]), (COMMIT, [])])
def test_only_a_branch_is_asked_for_again(tmp_path, hub, revision, asked):
    load(tmp_path, f'{CONFIG}revision = "{revision}"')
    hub.requests.clear()
    load(tmp_path, f'{CONFIG}revision = "{revision}"')
    assert hub.paths() == asked


def test_the_token_of_a_login_goes_to_the_hub_alone(tmp_path, hub, monkeypatch):
    write(tmp_path, {"token": "from-login\n"})
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(tmp_path / "token"))
    monkeypatch.setattr("huggingface_hub.constants.HF_STORED_TOKENS_PATH", str(tmp_path / "stored"))
    with serving(hub.root) as storage:
        hub.faults[FILE] = [(302, {"Location": f"{storage.url}/{FILE}"})]
        load(tmp_path, CONFIG)
    assert {headers["Authorization"] for _, _, headers in hub.requests} == {"Bearer from-login"}
    assert [headers["Authorization"] for _, _, headers in storage.requests] == [None]


@pytest.mark.parametrize(
    ("path", "headers", "cause"), [(LISTING, {}, "mistyped or private"), (FILE, {"X-Error-Code": "GatedRepo"}, "gated")]
)
def test_a_refusal_is_explained(tmp_path, hub, path, headers, cause):
    hub.faults[path] = [(401, headers)]
    with pytest.raises(InputError, match=f"datasets/o/d is {cause}.*hf auth login"):
        load(tmp_path, CONFIG)


def test_the_rate_limit_is_waited_out(tmp_path, hub):
    hub.faults[LISTING] = [(429, {"RateLimit": '"api";r=0;t=1'})]
    load(tmp_path, CONFIG)
    first, second = (time for path, time, _ in hub.requests if path == LISTING)
    assert second - first >= 1
