"""Paths and URLs: their parts, and the filesystem behind each, so that no other stage knows about S3 or HTTP."""

import errno
import hashlib
import mimetypes
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import fsspec
from fsspec.implementations.local import LocalFileSystem

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.model.addresses import is_http, is_url, refuse_unclear_address, without_secrets

if TYPE_CHECKING:  # slow to import, and local runs do without
    from aiohttp import ClientHandlerType, ClientRequest, ClientResponse

PARTIAL_SUFFIX = ".partial"
_DATA_SUFFIX = re.compile(r"\.(jsonl?|ndjson|csv|tsv|parquet|pq|arrow|feather)(\.gz)?$", re.IGNORECASE)
_SYNTAX_IN_NAME = re.compile(r"[#?]|%(?=23|3F|40|25)")
_ESCAPE_IN_NAME = re.compile(r"%(23|3F|40|25)")


class StorageError(ParsimonyError):
    """A disk or an object store failed. Running the same command again may succeed."""


def join(folder: str, name: str) -> str:
    """The location of the file or folder `name`. In a URL, nothing in the name can pass for a query or a fragment."""
    if is_http(folder):
        address, query = _split_query(folder)
        return f"{address.rstrip('/')}/{quote(name)}{query}"
    if is_url(folder):
        name = _SYNTAX_IN_NAME.sub(lambda match: quote(match[0]), name)
    return f"{folder.rstrip('/')}/{name}"


def parent(location: str) -> str:
    address, query = _split_query(location)
    return address.rstrip("/").rpartition("/")[0] + query


def base_name(location: str) -> str:
    if is_url(location):
        location = (unquote if is_http(location) else _unescaped)(without_secrets(location))
    return location.rstrip("/").rpartition("/")[2]


def _split_query(location: str) -> tuple[str, str]:
    """A web address up to its query, and the query. The fragment is dropped."""
    address, mark, query = location.partition("#")[0].partition("?") if is_http(location) else (location, "", "")
    return address, mark + query


def _unescaped(path: str) -> str:
    return _ESCAPE_IN_NAME.sub(lambda match: unquote(match[0]), path)


def stem(location: str) -> str:
    return _DATA_SUFFIX.sub("", base_name(location))


def is_data_file(location: str) -> bool:
    return _DATA_SUFFIX.search(base_name(location)) is not None


def is_s3(location: str) -> bool:
    return location.startswith(("s3://", "s3a://"))


def is_hidden(name: str) -> bool:
    """True for the litter of operating systems, editors and table writers."""
    return any(part.startswith((".", "~$", "__MACOSX", "_temporary", "_delta_log")) for part in name.split("/"))


def local_path(location: str) -> str | None:
    """The path on this machine, or None for a remote location."""
    refuse_unclear_address(location)
    if location.startswith("file://"):
        return open_filesystem(location)[1]
    return None if is_url(location) else location


def open_filesystem(location: str, **options: Any) -> tuple[fsspec.AbstractFileSystem, str]:
    """The filesystem that holds `location`, and the path inside it."""
    if not is_url(location):
        return LocalFileSystem(), os.path.abspath(os.path.expanduser(location))
    refuse_unclear_address(location)
    try:
        if is_http(location):
            address = "".join(_split_query(location))
            return fsspec.filesystem("http", **_web_options(address, **options)), address
        address = location
        if is_s3(location):
            address, options = _s3_address_and_options(location, options)
        elif "::" in location:  # a chain, such as zip://name::https://host/file.zip
            options = dict.fromkeys(("http", "https"), _web_options(location))
        filesystem, path = fsspec.core.url_to_fs(address, **options)
    except InputError:
        raise
    except Exception as error:  # each backend has its own exception types, and some connect at once
        kind = InputError if isinstance(error, ValueError | ImportError) else StorageError
        raise kind(f"cannot open {without_secrets(location)}: {safe_reason(error, location)}") from None
    return filesystem, _unescaped(path)


def safe_reason(error: Exception, location: str) -> str:
    """Why a library failed at `location`. Raise `from None` with it, so that no traceback shows the library's words.

    A library that had to be given a secret may echo any part of it in any form, so its words are then left out.
    """
    if status := getattr(error, "status", None):
        return f"HTTP {status}"
    if is_s3(location) or without_secrets(location) == location or isinstance(error, ImportError):
        return without_secrets(f" {error}").strip() or type(error).__name__
    number = getattr(error, "errno", None)
    return os.strerror(number) if isinstance(number, int) and number in errno.errorcode else type(error).__name__


def _web_options(url: str, **more: Any) -> dict[str, Any]:
    """Obey the proxy variables, and send addresses as they were given: any change breaks a signed one."""
    return {
        "client_kwargs": {"trust_env": True, "requote_redirect_url": False, "middlewares": (via_proxy,), **more},
        "encoded": "%" in url and " " not in url and url.isascii(),
    }


async def via_proxy(request: "ClientRequest", send: "ClientHandlerType") -> "ClientResponse":
    """Send a request through the proxy that S3's client would choose.

    aiohttp's own choice fails on a proxy with no scheme, and overlooks an https:// one and ports in NO_PROXY.
    """
    from botocore.httpsession import ProxyConfiguration
    from botocore.utils import get_environ_proxies
    from yarl import URL

    origin = str(request.url.origin())
    proxy = ProxyConfiguration(get_environ_proxies(origin)).proxy_url_for(origin)
    request.update_proxy(URL(proxy) if proxy else None, None, None)
    return await send(request)


def _s3_address_and_options(location: str, options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Move `KEY:SECRET@` from the address, which libraries quote in errors, to the options."""
    authority, slash, key_name = location.partition("://")[2].partition("/")
    credentials, _, bucket = authority.rpartition("@")
    options = {"use_listings_cache": False, **options}  # a cached listing misses other writers' files
    if credentials:
        key, _, secret = map(unquote, credentials.partition(":"))
        if not re.fullmatch(r"[!-~]+", key) or not secret:
            raise InputError("an s3 address takes credentials only as s3://KEY:SECRET@bucket")
        options |= {"key": key, "secret": secret, "anon": False}
    elif "anon" not in options:
        options["anon"] = not _has_aws_credentials()
    return f"s3://{bucket}{slash}{key_name}", options


def _has_aws_credentials() -> bool:
    import botocore.session
    from botocore.exceptions import BotoCoreError

    # botocore would ask a cloud metadata address, which no config names. For an instance role, set this to false.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    try:
        return botocore.session.get_session().get_credentials() is not None
    except BotoCoreError as error:
        raise InputError(f"cannot read the AWS configuration: {error}") from error


class Folder:
    """A folder at a path or URL. Names are relative to it, and a write is all or nothing."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        location = os.fspath(location)
        self.filesystem, root = open_filesystem(location)
        self.root = root.rstrip("/")
        self.is_local = isinstance(self.filesystem, LocalFileSystem)
        self.url = self.root if self.is_local else location.rstrip("/")

    def __str__(self) -> str:
        return self.url if self.is_local else without_secrets(self.url)

    def path(self, name: str) -> str:
        root, query = _split_query(self.root)
        return f"{root.rstrip('/')}/{name}{query}"

    def read(self, name: str) -> bytes | None:
        """The file's bytes, or None where there is no such file."""
        with self._faults("read", name), suppress(FileNotFoundError, NotADirectoryError):
            return bytes(self.filesystem.cat_file(self.path(name)))
        return None

    def write(self, name: str, data: bytes) -> None:
        with self._faults("write", name):
            if self.is_local:
                write_atomically(Path(self.path(name)), data)
            elif is_s3(self.url) and (kind := mimetypes.guess_type(name)[0]):  # or a browser would not show a page
                self.filesystem.pipe_file(self.path(name), data, ContentType=kind)
            else:
                self.filesystem.pipe_file(self.path(name), data)

    def remove(self, name: str) -> None:
        with self._faults("remove", name), suppress(FileNotFoundError):
            self.filesystem.rm_file(self.path(name))

    def names(self, subfolder: str = "") -> list[str]:
        """Every file under `subfolder`, at any depth."""
        with self._faults("list", subfolder), suppress(FileNotFoundError, NotADirectoryError):
            return sorted(path.removeprefix(self.root + "/") for path in self.filesystem.find(self.path(subfolder)))
        return []

    @contextmanager
    def _faults(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each backend has its own exception types
            cause = safe_reason(error, self.url)
            if isinstance(error, PermissionError) and getattr(self.filesystem, "anon", False):
                cause += " (no AWS credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)"
            raise StorageError(f"cannot {verb} {self}/{name}: {cause}") from None


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sha256_of(path: str | Path) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
