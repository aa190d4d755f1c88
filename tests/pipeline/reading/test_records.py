import csv
import gzip
import io
import json

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parsimony.core.errors import InputError
from pipeline.io.reading import InputFile, files, read_patch, read_records
from tests.support.inputs import diff, json_lines

FIELDS = {"task_id": ["instance_id"], "patch": [], "resolved": []}
ROWS = [
    {"task_id": "t1", "patch": diff('"é, a; b"'), "resolved": True},
    {"task_id": "t2", "patch": None, "resolved": False},
]
EXPECTED = [("t1", ROWS[0]["patch"].encode(), "resolved"), ("t2", None, "failed")]


def as_csv(rows=ROWS, header=None, **dialect):
    text = io.StringIO()
    lines = [header or list(rows[0]), *(row.values() for row in rows)]
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(lines)
    return text.getvalue()


def as_parquet(table):
    sink = io.BytesIO()
    pq.write_table(table, sink)
    return sink.getvalue()


def records(tmp_path, content, **options):
    path = tmp_path / "data"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_records(str(path), FIELDS, required=["task_id", "patch"], keyed=("task_id", "patch"), **options))


def values(found):
    return [(record.text("task_id"), record.patch("patch"), record.outcome("resolved")) for record in found]


TEXTS = {
    "lines": json_lines(ROWS),
    "list": json.dumps(ROWS, indent=2, ensure_ascii=False),
    "concatenated": "".join(json.dumps(row, indent=2) for row in ROWS),
    "keyed": json.dumps({row["task_id"]: {"patch": row["patch"], "resolved": row["resolved"]} for row in ROWS}),
    "numbered": json.dumps(dict(enumerate(ROWS))),
    "wrapped": json.dumps({"count": 2, "rows": ROWS}),
    "by column": json.dumps({name: dict(enumerate(row[name] for row in ROWS)) for name in ROWS[0]}),
    "commented": f"// exported\n```json\n{json_lines(ROWS)}```",
    "edited by hand": json.dumps({"rows": ROWS}, indent=1).replace("\n  }", ", // checked\n  }").replace("\n ]", ",]"),
    "totals": as_csv() + "Total,,1\n",
    "units": as_csv().replace("\n", "\n,-,$\n", 1),
    "commas": as_csv(),
    "semicolons": "sep=;\n" + as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "title": "Results, by task\n,,\n" + as_csv() + ",,\n",
    "headers": as_csv(header=[" Instance ID", "PATCH ", "Resolved?"]),
    "quoted": as_csv(quoting=csv.QUOTE_ALL, lineterminator="\n"),
}
SAVED = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", TEXTS)
def test_every_form_gives_the_same_records(tmp_path, form, saved):
    assert values(records(tmp_path, SAVED[saved](TEXTS[form]))) == EXPECTED


def test_parquet_keeps_binary_patches_and_counts_rows(tmp_path):
    table = pa.table({"Task ID": ["t1", "t2"], "patch": [b"caf\xe9", b""], "resolved": [1, None], "other": [1, 2]})
    found = records(tmp_path, as_parquet(table))
    assert values(found) == [("t1", b"caf\xe9", "resolved"), ("t2", b"", "unknown")]
    assert found[1].origin.endswith("data, row 2")


def test_any_fsspec_url_is_read():
    fsspec.filesystem("memory").pipe_file("/reading/rows.csv", as_csv().encode())
    assert values(read_records("memory://reading/rows.csv", FIELDS)) == EXPECTED


def test_a_csv_cell_holds_megabytes_and_a_patchs_own_returns(tmp_path):
    patch = "--- a/x\n+++ b/x\n" + '+say("hi")\r\n' * 300_000
    assert records(tmp_path, as_csv([{"task_id": "t1", "patch": patch}], lineterminator="\r\n"))[0].patch(
        "patch"
    ) == patch.encode("ascii")


def test_an_empty_patch_is_not_a_missing_one_except_in_csv(tmp_path):
    rows = [{"task_id": "t1", "patch": ""}]
    assert records(tmp_path, json_lines(rows))[0].patch("patch") == b""
    assert records(tmp_path, as_csv(rows))[0].patch("patch") is None


@pytest.mark.parametrize(
    ("content", "lines"),
    [(json_lines(ROWS).replace("\n", "\n\n"), [1, 3]), (TEXTS["list"], [2, 7]), (TEXTS["title"], [4, 11])],
)
def test_records_know_their_lines(tmp_path, content, lines):
    assert [record.origin for record in records(tmp_path, content)] == [f"{tmp_path}/data, line {n}" for n in lines]


def test_a_repeated_key_gives_both_records(tmp_path):
    assert [record.patch("patch") for record in records(tmp_path, '{"t1": "a", "t1": "b"}')] == [b"a", b"b"]


def test_a_renamed_column_wins_over_the_usual_name(tmp_path):
    [record] = records(tmp_path, "task_id,id,patch\n7,t1,x\n", renamed={"task_id": ["ID"]})
    assert record.text("task_id") == "t1"


@pytest.mark.parametrize(
    "line", ["Total,,2", "Total,1,1", "Grand Total:,,1.5", ",2,3", ",$,", "# checked", '\ufeff"Task ID",patch,resolved']
)
def test_a_line_that_is_no_row_is_skipped(tmp_path, line):
    found = records(tmp_path, f"task_id,patch,resolved\ntotal,x,1\npatch,x,1\n{line}\n")
    assert [record.text("task_id") for record in found] == ["total", "patch"]


def test_accents_are_composed_in_names_but_not_in_patches(tmp_path):
    found = records(tmp_path, json_lines([{"task_id": "e\u0301", "patch": "e\u0301"}]))
    assert values(found) == [("\u00e9", "e\u0301".encode(), "unknown")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json_lines(ROWS) + '{"task_id": \n{', "line 4: not valid JSON"),
        ('{"task_id": "t1", "patch": "a", "patch": "b"}', "line 1: two columns are called 'patch'"),
        ("task_id,patch,resolved\nt1,x,1\nt2,x", "line 3: the header has 3 cells, but this row has 2"),
        (json_lines(ROWS).encode("utf-32"), "UTF-32"),
        ("task_id,patch".encode("utf-16-be"), "UTF-16 without a BOM"),
        (json.dumps(ROWS)[:-1], "ends before its list does"),
        ('["t1"]', "line 1: expected an object"),
        ('{"t1": {"task_id": "t2", "patch": ""}}', "'t1' says that it is 't2'"),
        ('{"task_id": "t1", "answer": "x"}', "no column `patch` .it has 'task_id', 'answer'"),
        ("task_id,patch,Patch\n", "two columns are called 'patch'"),
        ("task_id,patch\nt1,a,b\n", "line 2: the header has 2 cells, but this row has 3"),
        ('task_id,patch\nt1,"diff\n+x\n', "line 2: a quoted cell is not closed"),
        ("task_id,patch,resolved\nt1,x,maybe\n", "line 2: `resolved` 'maybe' is not an outcome"),
        ("task_id,patch,resolved\n,,1\n", "line 2: `task_id` is missing"),
        ("task_id,patch,resolved\nt1,x,1\n,,1\nt2,x,1\n", "line 3: `task_id` is missing"),
        ("task_id,patch\n#11,x\n#12\n", "line 3: the header has 2 cells, but this row has 1"),
        ("task_id,patch\nt1,x\npatch,task_id\nx,t2\n", "line 3: a second header has other columns"),
        ("task_id,patch\n,x\n", "line 2: `task_id` is missing"),
        (gzip.compress(json_lines(ROWS).encode())[:-9], "damaged or cut short"),
        (as_parquet(pa.Table.from_pylist(ROWS))[:-9], "damaged or cut short"),
        (b"PK\x03\x04", "Excel workbook"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_bad_files_are_explained(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as raised:
        values(records(tmp_path, content))
    assert str(tmp_path / "data") in str(raised.value)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text(), min_size=1, max_size=4), st.sampled_from([None, 1]), st.integers(1, 9), st.booleans())
def test_json_is_read_alike_wherever_a_chunk_ends(tmp_path_factory, patches, indent, chunk, as_list):
    rows = [{"task_id": "t", "patch": patch, "resolved": None, "n": -1.5e3} for patch in patches]
    parts = [json.dumps(value, indent=indent, ensure_ascii=False) for value in ([rows] if as_list else rows)]
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(files, "_CHUNK", chunk)
        found = records(tmp_path_factory.getbasetemp(), "\n// next\n".join(parts))
    assert [record.patch("patch").decode() for record in found] == patches


@pytest.mark.parametrize("required", [[], ["task_id", "patch"]])
def test_a_line_inside_a_quoted_cell_is_never_the_header(tmp_path, required):
    patch = "@@ -1 +1 @@\n+def retry(self, task_id, patch, resolved, more):\n"
    (tmp_path / "f.csv").write_text(f'Results, 5" disk\ntask_id,patch\nt1,"{patch}"\n')
    records = read_records(str(tmp_path / "f.csv"), FIELDS, required=required)
    assert [record.values for record in records] == [{"task_id": "t1", "patch": patch}]


@pytest.mark.parametrize("chunk", [3, 1 << 20])
@pytest.mark.parametrize(
    "text", ["task_id,patch\r\nt1,a\r\nжизнь,b\r\n", '[\n{"task_id": "t1"},\n{"task_id": "жизнь"}]']
)
def test_a_legacy_encoding_is_read_only_when_named(tmp_path, monkeypatch, text, chunk):
    monkeypatch.setattr(files, "_CHUNK", chunk)
    (tmp_path / "f").write_bytes(text.encode("cp1251"))
    with pytest.raises(InputError, match=r"^f, line 3: not valid UTF-8; .* with `encoding`"):
        list(read_records(InputFile(str(tmp_path / "f"), "f", None, "`encoding`"), FIELDS))
    for saved in ("cp1251", "utf-16", "utf-8-sig"):  # a byte-order mark wins
        (tmp_path / "f").write_bytes(text.encode(saved))
        *_, last = read_records(InputFile(str(tmp_path / "f"), "f", "cp1251"), FIELDS)
        assert (last.text("task_id"), last.origin) == ("жизнь", "f, line 3")


def test_a_patch_file_keeps_its_bytes_unless_it_is_marked_as_utf_16(tmp_path):
    file = InputFile(str(tmp_path / "f"), "f", "cp1252")
    for content in (b"+caf\xe9\r\n", b"\xef\xbb\xbf+a\n", b"+\0a\0"):
        (tmp_path / "f").write_bytes(content)
        assert read_patch(file) == content
    (tmp_path / "f").write_bytes("+é\r\n".encode("utf-16"))
    assert read_patch(file) == "+é\n".encode()


def test_what_python_writes_into_json_is_kept(tmp_path):
    rows = [{"task_id": "t1", "patch": "caf\udce9 ,] // x", "resolved": float("nan")}]
    assert values(records(tmp_path, json.dumps(rows).replace("}", ",}"))) == [("t1", b"caf\xe9 ,] // x", "unknown")]


def test_a_list_on_one_line_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK", 1000)
    (tmp_path / "f").write_bytes(json.dumps(ROWS * 100).encode() + b"\xff")
    assert next(read_records(str(tmp_path / "f"), FIELDS)).text("task_id") == "t1"
