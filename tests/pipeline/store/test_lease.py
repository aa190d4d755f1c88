import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from parsimony.core.errors import InputError
from pipeline.io.locations import Folder, StorageError
from pipeline.store import lease
from pipeline.store.heartbeats import read_heartbeats
from pipeline.store.lease import Lease


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 0.05)
    return Folder(tmp_path)


def test_of_writers_that_start_together_at_most_one_gets_the_folder(folder):
    start, end = threading.Barrier(4), threading.Barrier(4)

    def compete(_):
        start.wait()
        try:
            with Lease(folder):
                end.wait()
                return True
        except InputError:
            end.wait()
            return False

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(compete, range(4))) <= 1
    assert read_heartbeats(folder) == []


def test_a_writer_on_another_machine_is_alive_while_its_heart_beats(folder, monkeypatch):
    with Lease(folder):
        monkeypatch.setattr(lease.socket, "gethostname", lambda: "elsewhere")
        with pytest.raises(InputError, match="another run"), Lease(folder):
            pass


def test_a_silent_writer_on_another_machine_is_replaced(folder, monkeypatch):
    monkeypatch.setattr(lease, "SILENCE_SECONDS", 0.1)
    folder.write("running/gone.json", json.dumps({"writer": "gone", "host": "elsewhere", "beat": 7}).encode())
    with Lease(folder):
        assert "elsewhere" not in [mark.host for mark in read_heartbeats(folder)]


def test_a_writer_that_was_replaced_cannot_finish(folder):
    with Lease(folder) as mine:
        mine.confirm()
        folder.write("running/new.json", json.dumps({"writer": "new", "host": "elsewhere", "beat": 1}).encode())
        with pytest.raises(StorageError, match="took over"):
            mine.confirm()
