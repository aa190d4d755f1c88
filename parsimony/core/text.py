"""Turns a user's file into text: by its byte-order mark, else in the encoding that the user names, else in UTF-8."""

import webencodings

from parsimony.core.errors import InputError


class EncodingError(InputError):
    """A file's bytes are not text in its encoding."""


def decode_text(content: bytes, file: str, encoding: str | None = None, option: str | None = None) -> str:
    """Returns the text of a file. `option` is the key or flag that names its encoding, if there is one."""
    try:
        text: str = webencodings.decode(content, encoding or "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise not_text(file, line, encoding, option) from error
    if "\0" in text[:4]:  # valid UTF-8, but what UTF-32 and unmarked UTF-16 look like
        raise not_text(file, 1, encoding, option)
    return text


def not_text(file: str, line: int, encoding: str | None, option: str | None) -> EncodingError:
    fix = f", or name its encoding, such as cp1252 or utf-16le, with {option}" if option else ""
    return EncodingError(f"{file}, line {line}: not valid {encoding or 'UTF-8'}; save the file as UTF-8{fix}")


def check_encoding(label: str) -> str:
    """Returns the label, or raises ValueError if it names no encoding."""
    if webencodings.lookup(label) is None:
        raise ValueError(f"{label!r} is not a known encoding; use a name such as cp1252, shift_jis or utf-16le")
    return label
