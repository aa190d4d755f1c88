"""Downloads one file from a web server, and makes sure that the answer is the whole file."""

import filecmp
import gzip
import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pipeline.io.locations import via_proxy

if TYPE_CHECKING:  # slow to import, and local runs do without
    from aiohttp import ClientHandlerType, ClientMiddlewareType, ClientRequest, ClientResponse

HUGGING_FACE = "https://huggingface.co"
_WEB_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<(!doctype html|html|head|body|title|h1)[\s>]", re.IGNORECASE
)
_DIFF_STARTS = (b"diff ", b"--- ", b"From ", b"Index: ")


class BadAnswerError(Exception):
    """The server answered, but not with the file."""


class NoSuchBucketError(Exception):
    """A 404 that says nothing about the file."""


class NotModifiedError(Exception):
    """The file still has the ETag that the request named."""


class UnlistedRedirectError(Exception):
    """A redirect led to this host, which is not among those allowed."""


def hugging_face_endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or HUGGING_FACE).rstrip("/")


def is_listed(url: str, hosts: Collection[str]) -> bool:
    """True for a web address at one of `hosts`, each of which is a name, or a name and a port."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return False
    return parts.scheme in ("http", "https") and any(
        host.lower() in (parts.hostname, f"{parts.hostname}:{port}") for host in hosts
    )


def download(filesystem: Any, url: str, target: Path, etag: str, hosts: Collection[str] | None) -> str:
    """Write the file to `target`, and return its ETag. With `hosts`, ask only those, and send no credentials."""
    headers = {"Accept-Encoding": "gzip"} | ({"If-None-Match": etag} if etag else {})
    options = {"headers": headers, "middlewares": [_gatekeeper(url, hosts), via_proxy]}
    spare = target.with_stem(f"{target.stem}-spare")
    try:
        is_whole, etag = _download_once(filesystem, url, target, options)
        if not is_whole:
            headers.pop("If-None-Match", None)
            _download_once(filesystem, url, spare, options)
            if _looks_cut(target) or not filecmp.cmp(target, spare, shallow=False):
                raise BadAnswerError("the answer states no length, and seems to be cut short")
    finally:
        spare.unlink(missing_ok=True)
    with target.open("rb") as stream:
        if _WEB_PAGE.match(stream.read(4096)):
            raise BadAnswerError("the answer is a web page, not the file")
    return etag


def _gatekeeper(url: str, hosts: Collection[str] | None) -> "ClientMiddlewareType":
    """What decides, for the request and for each redirect, whether it is sent and with which credentials."""
    hub, token = f"{hugging_face_endpoint()}/", None
    if hosts is None and url.startswith(hub):
        from huggingface_hub import get_token

        token = get_token()

    async def send(request: "ClientRequest", proceed: "ClientHandlerType") -> "ClientResponse":
        if hosts is not None:
            if not is_listed(str(request.url), hosts):
                raise UnlistedRedirectError(request.url.host)
            request.headers.popall("Authorization", None)  # aiohttp takes it from the address, or from ~/.netrc
            request.headers.popall("Cookie", None)
        elif token and request.url.origin() == type(request.url)(hub).origin():
            request.headers["Authorization"] = f"Bearer {token}"
        return await proceed(request)

    return send


def _download_once(filesystem: Any, url: str, target: Path, options: dict[str, Any]) -> tuple[bool, str]:
    """Returns whether a cut connection would have shown, and the ETag."""
    from aiohttp import ClientResponseError

    stated: dict[str, str] = {}

    async def check(answer: "ClientResponse") -> None:
        stated.update({name.lower(): value for name, value in answer.headers.items()})
        if answer.status == 200:
            return
        async with answer:
            if answer.status == 304 and "If-None-Match" in options["headers"]:
                raise NotModifiedError
            if answer.status != 404:
                raise ClientResponseError(answer.request_info, (), status=answer.status, headers=answer.headers)
            body = b""
            while len(body) < 4096 and (more := await answer.content.read(4096)):
                body += more
            raise NoSuchBucketError if b"<Code>NoSuchBucket</Code>" in body else FileNotFoundError

    # aiohttp would unpack a gzip stream that lacks its end, and say nothing.
    filesystem.get_file(url, str(target), raise_for_status=check, auto_decompress=False, **options)
    encoding, etag = stated.get("content-encoding", "").lower(), stated.get("etag", "")
    if encoding in ("gzip", "x-gzip") and target.stat().st_size:
        _unpack(target)
        return True, etag
    if encoding in ("deflate", "br", "zstd"):
        raise BadAnswerError(f"the answer is compressed with {encoding}, which was not asked for")
    return "content-length" in stated or "chunked" in stated.get("transfer-encoding", "").lower(), etag


def _unpack(target: Path) -> None:
    packed = target.replace(target.with_stem(f"{target.stem}-packed"))
    try:
        with gzip.open(packed) as source, target.open("wb") as plain:
            shutil.copyfileobj(source, plain)
    finally:
        packed.unlink()


def _looks_cut(file: Path) -> bool:
    """True if the file is empty, or a diff that stops within a line."""
    with file.open("rb") as stream:
        head = stream.read(8)
        stream.seek(-1 if head else 0, os.SEEK_END)
        return not head or (head.startswith(_DIFF_STARTS) and stream.read() != b"\n")
