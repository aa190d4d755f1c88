import pytest

from parsimony.core.text import EncodingError, check_encoding, decode_chunks, decode_text


def test_a_legacy_encoding_never_garbles_a_utf8_file():
    content = "café".encode()
    with pytest.raises(EncodingError, match=r"preds.jsonl is UTF-8, not cp1252.*--encoding"):
        list(decode_chunks([content[:-1], content[-1:]], "preds.jsonl", "cp1252", "--encoding"))


@pytest.mark.parametrize(("text", "saved_as"), [("café", "cp1252"), ("é café", "utf-8-sig"), ("plain", "utf-8")])
def test_it_reads_its_own_files_and_those_that_leave_no_doubt(text, saved_as):
    assert decode_text(text.encode(saved_as), "file", "cp1252") == text


def test_an_encoding_may_have_its_python_name():
    assert decode_text(b"caf\xe9", "file", check_encoding("latin-1")) == "café"
    with pytest.raises(ValueError, match="not a known encoding"):
        check_encoding("hex")
