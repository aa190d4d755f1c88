"""Turns a user's file into text."""

import webencodings

from parsimony.core.errors import InputError


def decode_text(content: bytes, file: str, encoding: str | None = None) -> str:
    """Returns the text of a file, by its byte-order mark, else in `encoding`, else in UTF-8."""
    try:
        text: str = webencodings.decode(content, encoding or "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{file}, line {line}: not valid {error.encoding.upper()}; save the file as UTF-8") from error
    return text
