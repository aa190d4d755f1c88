"""Turns a user's file into text: by its byte-order mark, else in the encoding that the user names, else in UTF-8."""

import codecs
from collections.abc import Iterable, Iterator
from contextlib import suppress

import webencodings

from parsimony.core.errors import InputError


class EncodingError(InputError):
    """A file's bytes are not text in its encoding."""


def decode_text(content: bytes, file: str, encoding: str | None = None, option: str | None = None) -> str:
    """Returns the text of a file. `option` is the key or flag that names its encoding, if there is one."""
    return "".join(decode_chunks([content], file, encoding, option))


def decode_chunks(chunks: Iterable[bytes], file: str, encoding: str | None, option: str | None) -> Iterator[str]:
    """Yields the text of a file that is read in pieces."""
    fix = "save the file as UTF-8" + (f", or name its encoding, such as cp1252, with {option}" if option else "")
    line = 1
    if encoding and not encoding.lower().startswith("utf"):
        chunks = _unless_utf8(
            chunks, f"{file} is UTF-8, not {encoding}; save all the files as UTF-8, and drop {option}"
        )
    try:
        for text in webencodings.iter_decode(chunks, encoding or "utf-8", errors="strict")[0]:
            if line == 1 and "\0" in text[:4]:  # these decode without an error, to nonsense
                raise EncodingError(f"{file}, line 1: holds zero bytes, as UTF-32 and UTF-16 without a BOM do; {fix}")
            line += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        name = error.encoding.upper() if error.encoding.startswith("utf") else encoding
        raise EncodingError(f"{file}, line {line}: not valid {name}; {fix}") from error


def _unless_utf8(chunks: Iterable[bytes], refusal: str) -> Iterator[bytes]:
    """One setting covers several files, and a legacy encoding reads a UTF-8 one among them as other text."""
    decoder, is_utf8, is_ascii, has_bom = codecs.getincrementaldecoder("utf-8")(), True, True, None
    for chunk in chunks:
        has_bom = chunk.startswith(codecs.BOM_UTF8) if has_bom is None else has_bom
        try:
            is_ascii &= is_utf8 and decoder.decode(chunk).isascii()
        except UnicodeDecodeError:
            is_utf8 = False
        yield chunk
    if is_utf8 and not is_ascii and not has_bom:
        raise EncodingError(refusal)


def check_encoding(label: str) -> str:
    """Returns the label under a name that decoding knows, or raises ValueError."""
    with suppress(LookupError):
        if webencodings.lookup(name := label) or webencodings.lookup(name := codecs.lookup(label).name):
            return name
    raise ValueError(f"{label!r} is not a known encoding; use a name such as cp1252, shift_jis or utf-16le")
