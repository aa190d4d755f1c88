"""Paths and URLs: their parts, and the filesystem behind each, so that no other stage knows about S3 or HTTP."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import fsspec
from fsspec.implementations.local import LocalFileSystem

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.model.addresses import is_http, is_url, refuse_unclear_address, without_secrets

PARTIAL_SUFFIX = ".partial"
_DATA_SUFFIX = re.compile(r"\.(jsonl?|ndjson|csv|tsv|parquet|pq)(\.gz)?$", re.IGNORECASE)


class StorageError(ParsimonyError):
    """A disk or an object store failed. Running the same command again may succeed."""


def join(folder: str, name: str) -> str:
    if is_http(folder):
        address, mark, query = folder.partition("?")
        return f"{address.rstrip('/')}/{quote(name)}{mark}{query}"
    return f"{folder.rstrip('/')}/{name}"


def parent(location: str) -> str:
    address, mark, query = location.partition("?") if is_http(location) else (location, "", "")
    return address.rstrip("/").rpartition("/")[0] + mark + query


def base_name(location: str) -> str:
    address = unquote(without_secrets(location)) if is_http(location) else location
    return address.rstrip("/").rpartition("/")[2]


def stem(location: str) -> str:
    return _DATA_SUFFIX.sub("", base_name(location))


def is_data_file(location: str) -> bool:
    return _DATA_SUFFIX.search(base_name(location)) is not None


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
    if location.startswith(("s3://", "s3a://")):
        options.setdefault("use_listings_cache", False)  # a cached listing misses other writers' files
        if not options.keys() & {"anon", "key", "profile"}:
            options["anon"] = not _has_aws_credentials()
    try:
        filesystem, path = fsspec.core.url_to_fs(location, **options)
    except (ValueError, ImportError) as error:
        raise InputError(without_secrets(f"cannot open {location}: {error}")) from error
    return filesystem, path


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
        return without_secrets(self.url)

    def path(self, name: str) -> str:
        root, mark, query = self.root.partition("?") if is_url(self.root) else (self.root, "", "")
        return f"{root}/{name}{mark}{query}"

    def read(self, name: str) -> bytes | None:
        """The file's bytes, or None where there is no such file."""
        with self._faults("read", name), suppress(FileNotFoundError, NotADirectoryError):
            return bytes(self.filesystem.cat_file(self.path(name)))
        return None

    def write(self, name: str, data: bytes) -> None:
        with self._faults("write", name):
            if self.is_local:
                write_atomically(Path(self.path(name)), data)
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
            cause = str(error) or type(error).__name__
            if isinstance(error, PermissionError) and getattr(self.filesystem, "anon", False):
                cause += " (no AWS credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)"
            raise StorageError(without_secrets(f"cannot {verb} {self}/{name}: {cause}")) from error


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
