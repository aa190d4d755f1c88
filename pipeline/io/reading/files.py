"""Opens a file as bytes or text, wherever it lies and whether or not it is gzipped."""

import codecs
import gzip
import io
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import BinaryIO, cast

import webencodings
from fsspec.implementations.local import LocalFileSystem

from parsimony.core.errors import InputError
from parsimony.core.limits import MAX_PATCH_BYTES
from parsimony.core.text import decode_chunks
from pipeline.io.locations import StorageError, open_filesystem, safe_reason
from pipeline.model.addresses import without_secrets

_CHUNK = 1 << 20
_LONGEST_PACKED_LINE = 2 * MAX_PATCH_BYTES  # so that a patch past its own limit still costs only its row
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or an Excel workbook; unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save it as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
    b"\xfd7zXZ\x00": "compressed with xz; unpack it, or use gzip",
    b"BZh91AY": "compressed with bzip2; unpack it, or use gzip",
    b"version https://git-lfs": "a Git LFS pointer; run `git lfs pull` to get the file itself",
}


@dataclass(frozen=True, slots=True)
class InputFile:
    """Where to read a file, and what to call it in messages: a download is read from the cache."""

    location: str
    name: str
    encoding: str | None = None  # of its text, if it has no byte-order mark; None is UTF-8
    encoding_option: str | None = None  # the key or flag that sets `encoding`, for messages

    @classmethod
    def of(cls, file: "str | InputFile") -> "InputFile":
        return file if isinstance(file, InputFile) else cls(file, without_secrets(file))


@contextmanager
def open_bytes(file: InputFile) -> Iterator[BinaryIO]:
    """The file's content, unpacked and seekable."""
    with ExitStack() as stack:
        stream = _open_local_copy(file, stack)
        try:
            if peek(stream, 2) == b"\x1f\x8b":
                stream = cast(BinaryIO, stack.enter_context(gzip.GzipFile(fileobj=stream)))
            for magic, what in _OTHER_FORMATS.items():
                if peek(stream, len(magic)) == magic:
                    raise InputError(f"{file.name} is {what}")
            yield stream
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{file.name} is damaged or cut short ({error}); get a whole copy") from error


def peek(stream: BinaryIO, size: int) -> bytes:
    head = stream.read(size)
    stream.seek(0)
    return head


def text_chunks(stream: BinaryIO, file: InputFile) -> Iterator[str]:
    """The file's text, in pieces. A small packed file must not fill the memory with one record."""
    line = 0
    for text in decode_chunks(_chunks(stream), file.name, file.encoding, file.encoding_option):
        line = len(text) - text.rfind("\n") if "\n" in text else line + len(text)
        if line > _LONGEST_PACKED_LINE and isinstance(stream, gzip.GzipFile):
            raise InputError(
                f"{file.name} has a line that unpacks to over {_LONGEST_PACKED_LINE >> 20} MiB; "
                "remove that record, or unpack the file to have it read"
            )
        yield text


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: stream.read(_CHUNK), b"")


def first_text(stream: BinaryIO, file: InputFile) -> str:
    """Enough to tell a file's format by. It may be cut within a character, or be no text at all."""
    return webencodings.decode(peek(stream, 4096), file.encoding or "utf-8", errors="replace")[0]


def read_text(file: str | InputFile) -> str:
    """The whole text, with every line ending in LF."""
    file = InputFile.of(file)
    with open_bytes(file) as stream:
        return "".join(text_chunks(stream, file)).replace("\r\n", "\n").replace("\r", "\n")


def read_patch(file: InputFile) -> bytes:
    """Unpacked, and in UTF-8 where it has a UTF-16 byte-order mark. Any other bytes are kept exactly.

    Reading stops past the limit on a patch. A stand-in of that size is then returned, which measuring refuses.
    """
    with open_bytes(file) as stream:
        is_utf16 = peek(stream, 2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        patch = io.BytesIO()
        for chunk in map(str.encode, text_chunks(stream, file)) if is_utf16 else _chunks(stream):
            patch.write(chunk)
            if patch.tell() > MAX_PATCH_BYTES:
                return _zeros(MAX_PATCH_BYTES + 1)
    # PowerShell changes the line ends with the encoding.
    return with_line_feeds(patch.getvalue().decode(), "\r\n").encode() if is_utf16 else patch.getvalue()


@cache
def _zeros(size: int) -> bytes:
    """One object for every patch that is too large: a submission's patches are in memory together."""
    return bytes(size)


def with_line_feeds(text: str, end: str) -> str:
    """Undo a conversion of all line ends to `end`. A patch of a CRLF file is kept: its headers end in LF."""
    return text.replace(end, "\n") if "\r" in text and "\n" not in text.replace(end, "") else text


def _open_local_copy(file: InputFile, stack: ExitStack) -> BinaryIO:
    filesystem, path = open_filesystem(file.location)
    try:
        if not isinstance(filesystem, LocalFileSystem):
            copy = stack.enter_context(tempfile.TemporaryDirectory()) + "/copy"
            filesystem.get_file(path, copy)
            path = copy
        stream = stack.enter_context(open(path, "rb"))  # noqa: SIM115 - the stack closes it
        return stream if stream.seekable() else io.BytesIO(stream.read())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{file.name}: no such file; check the path") from None
    except IsADirectoryError:
        raise InputError(f"{file.name} is a folder; name a file in it") from None
    except Exception as error:  # each backend has its own exception types
        raise StorageError(f"cannot read {file.name}: {safe_reason(error, file.location)}") from None
