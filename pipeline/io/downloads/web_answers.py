"""Downloads from a web server, and takes an answer only when it is the whole file."""

import filecmp
import gzip
import re
import shutil
from pathlib import Path
from typing import Any

_WEB_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<(!doctype html|html|head|body|title|h1)[\s>]", re.IGNORECASE
)
_DIFF_STARTS = (b"diff ", b"--- ", b"From ", b"Index: ")


class BadAnswerError(Exception):
    """The server answered, but not with the file. Asking again may help."""


def download_whole(filesystem: Any, url: str, target: Path, headers: dict[str, str]) -> None:
    spare = target.with_stem(f"{target.stem}-spare")
    try:
        if not _download(filesystem, url, target, headers):
            _download(filesystem, url, spare, headers)
            if _looks_cut(target) or not filecmp.cmp(target, spare, shallow=False):
                raise BadAnswerError("the answer states no length, and seems to be cut short")
    finally:
        spare.unlink(missing_ok=True)
    with target.open("rb") as stream:
        if _WEB_PAGE.match(stream.read(4096)):
            raise BadAnswerError("the answer is a web page, not the file")


def _download(filesystem: Any, url: str, target: Path, headers: dict[str, str]) -> bool:
    """Returns whether a cut connection would have shown."""
    from aiohttp import ClientResponse, ClientResponseError  # slow to import, and local runs do without

    stated: dict[str, str] = {}

    async def check(answer: ClientResponse) -> None:
        if answer.status < 400 and answer.status != 200:  # fsspec raises for the others
            answer.close()
            raise ClientResponseError(answer.request_info, answer.history, status=answer.status, headers=answer.headers)
        stated.update({name.lower(): value.lower() for name, value in answer.headers.items()})

    # aiohttp would unpack a gzip stream that lacks its end, and say nothing.
    headers = {**headers, "Accept-Encoding": "gzip"}
    filesystem.get_file(url, str(target), headers=headers, raise_for_status=check, auto_decompress=False)
    encoding = stated.get("content-encoding", "")
    if encoding in ("gzip", "x-gzip") and target.stat().st_size:
        _unpack(target)
        return True
    if encoding in ("deflate", "br", "zstd"):
        raise BadAnswerError(f"the answer is compressed with {encoding}, which was not asked for")
    return "content-length" in stated or "chunked" in stated.get("transfer-encoding", "")


def _unpack(target: Path) -> None:
    packed = target.replace(target.with_stem(f"{target.stem}-packed"))
    try:
        with gzip.open(packed) as source, target.open("wb") as plain:
            shutil.copyfileobj(source, plain)
    finally:
        packed.unlink()


def _looks_cut(file: Path) -> bool:
    """Whether it is empty, or a diff that stops within a line."""
    with file.open("rb") as stream:
        head = stream.read(8)
        return not head or (head.startswith(_DIFF_STARTS) and not (head + stream.read()).endswith(b"\n"))
