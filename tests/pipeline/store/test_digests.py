import hashlib

from hypothesis import given
from hypothesis import strategies as st

from pipeline.store.digests import DigestTally, combine, headline, row_hashes
from pipeline.store.shards import rows_to_table
from tests.support import ROOT

ROW = {
    "submission": "café",
    "task_id": "t-1",
    "attempt": 1,
    "language": "python",
    "base_commit": "abc1234",
    "outcome": "resolved",
    "status": "measured",
    "repairs": ["fuzz", "offset"],
    "net_units": -10,
    "units_added": 3,
    "units_deleted": 13,
    "churn": 16,
    "structural_churn": 12,
    "ast_delta": -15,
    "complexity_delta": -1,
    "files_changed": 1,
}
ENCODED = {
    "inputs/1": "5:café,3:t-1,1:1,6:python,7:abc1234,-,8:resolved,",
    "figures/1": "5:café,3:t-1,1:1,6:python,8:measured,11:fuzz;offset,3:-10,1:3,2:13,2:16,2:12,3:-15,2:-1,1:1,",
}


def sha256(data):
    return hashlib.sha256(data).digest()


def test_the_documented_vector():
    page = (ROOT / "docs/run-format.md").read_text()
    tally = DigestTally()
    digests = tally.add(rows_to_table([ROW]))
    for group, encoded in ENCODED.items():
        assert digests[group] == sha256(sha256(f"{group}\n{encoded}".encode())).hex()
        assert encoded in page
        assert digests[group] in page
    assert headline(tally.of_run()) in page


def test_unknown_zero_and_empty_all_differ():
    variants = [{"net_units": None}, {"net_units": 0}, {"repairs": None}, {"repairs": []}, {"status": ""}]
    assert len(set(*row_hashes(rows_to_table(ROW | variant for variant in variants), ["figures/1"]))) == 5


def test_nested_rows_are_encoded_field_by_field():
    roles = [{"role": "imports", "net_units": -2}, {"role": "types", "net_units": 0}]
    rows = rows_to_table([ROW | {"roles": roles}, ROW | {"definitions": [], "roles": roles[:1], "duplicated_units": 0}])
    texts = ["-,28:7:imports,2:-2,;5:types,1:0,,-,", "0:,15:7:imports,2:-2,,1:0,"]
    expected = [sha256(f"explaining/1\n5:café,3:t-1,1:1,6:python,{text}".encode()) for text in texts]
    assert list(row_hashes(rows, ["explaining/1"])) == [expected]
    assert list(row_hashes(rows.slice(1), ["explaining/1"])) == [expected[1:]]


def test_what_may_differ_between_honest_runs_is_left_out():
    other = ROW | {"detail": "x", "python_version": "3.14", "reuse_key": "x", "repo": "a/b", "cost_usd": 0.1}
    assert DigestTally().add(rows_to_table([other])) == DigestTally().add(rows_to_table([ROW]))


@given(st.lists(st.lists(st.sampled_from([0, 1, 127, 128, 255]), min_size=32, max_size=32).map(bytes)))
def test_hashes_are_sorted_as_unsigned_bytes(hashes):
    assert combine(b"".join(hashes)) == sha256(b"".join(sorted(hashes))).hex()
