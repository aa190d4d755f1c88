import gzip
import json

import pytest

from parsimony.core.errors import InputError
from pipeline.io.reading import files, read_records


def test_a_record_that_unpacks_past_the_limit_is_refused_unless_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_LONGEST_PACKED_LINE", 2**20)
    content = json.dumps({"patch": "x" * 2**22}).encode() + b"\n"
    (tmp_path / "preds.jsonl").write_bytes(content)
    (tmp_path / "preds.jsonl.gz").write_bytes(gzip.compress(content))
    assert len(list(read_records(str(tmp_path / "preds.jsonl"), ["patch"]))) == 1
    with pytest.raises(InputError, match=r"preds\.jsonl\.gz has a line that unpacks to over 1 MiB"):
        list(read_records(str(tmp_path / "preds.jsonl.gz"), ["patch"]))
