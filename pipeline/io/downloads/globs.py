"""Expands a config's globs and folders into files, alike on disk and in an object store."""

import glob
import os
import re

from fsspec.utils import glob_translate

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.remote import UnavailableError
from pipeline.io.locations import base_name, is_data_file, is_hidden, join, local_path
from pipeline.io.reading import is_json_or_parquet
from pipeline.model.addresses import is_http, without_secrets
from pipeline.model.names import first_names

_PACKED_SUFFIX = re.compile(r"\.(zstd?|xz|bz2|zip)$", re.IGNORECASE)
_SILENT_NAME = re.compile(r"[^.]*(\.(txt|dat|out|\d+))?(\.gz)?", re.IGNORECASE)  # it says nothing of the format
_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|sha256sums|_success|_(common_)?metadata)(\.txt)?|.*\.(md|crc)"
    r"|(dataset_info|dataset_dict|state)\.json|cache-\w+\.arrow",  # what Hugging Face's save_to_disk leaves
    re.IGNORECASE,
)
_WILDCARD = re.compile(r"[*?\[]")


def is_paperwork(location: str) -> bool:
    """True for a file that often lies beside data, and that nobody expects to be read."""
    return _PAPERWORK.fullmatch(base_name(location)) is not None


def expand(pattern: str, key: str, fetcher: Fetcher) -> list[str]:
    """The files and folders that the config's `key` matches, sorted. It is an error when there are none."""
    if is_http(pattern):
        if "*" in without_secrets(pattern):
            raise InputError(f"{without_secrets(pattern)}: a web server cannot be listed; give each `{key}` in full")
        return [pattern]
    path = local_path(pattern)
    matches = _expand_remote(pattern.rstrip("/"), fetcher) if path is None else _expand_local(path)
    if not matches:
        problem = "matches nothing" if _WILDCARD.search(pattern) else "does not exist"
        raise InputError(f"{without_secrets(pattern)} {problem}; correct `{key}` in the config")
    return matches


def data_files(pattern: str, key: str, fetcher: Fetcher, notes: list[str]) -> list[str]:
    """The data files that `key` matches, or that lie in the folders it matches. Other files get a note."""
    is_data: dict[str, bool] = {}
    for match in expand(pattern, key, fetcher):
        names = fetcher.list_files(match)
        if names is not None and names != [""]:
            inside = [join(match, name) for name in names if not is_hidden(name)]
            is_data |= {location: _holds_data(location, key, fetcher) for location in inside}
        else:
            is_data[match] = not pattern.endswith("*") or _holds_data(match, key, fetcher)
    files = [location for location in is_data if is_data[location]]
    if not files:
        raise InputError(f"{without_secrets(pattern)} has no Parquet, JSON or CSV file; correct `{key}` in the config")
    if skipped := [base_name(location) for location in is_data if not (is_data[location] or is_paperwork(location))]:
        notes.append(
            f"{without_secrets(pattern)}: skipped {len(skipped)} files ({first_names(skipped)}); "
            "to have one read, end its name in .csv, .jsonl or .parquet"
        )
    return files


def _holds_data(location: str, key: str, fetcher: Fetcher) -> bool:
    if is_paperwork(location):
        return False
    if is_data_file(_PACKED_SUFFIX.sub("", location)):  # the reader says how to unpack it
        return True
    if not _SILENT_NAME.fullmatch(base_name(location)):
        return False
    try:
        file = fetcher.find(location, holds_patches=key == "table")
    except UnavailableError:  # the reader reports it
        return True
    return file is not None and is_json_or_parquet(file)


def _expand_local(pattern: str) -> list[str]:
    if os.path.exists(pattern):
        return [pattern]
    root = os.path.dirname(pattern)
    while root and not os.path.isdir(root):  # the folders that exist are taken literally: they may hold brackets
        root = os.path.dirname(root)
    names = glob.glob(os.path.relpath(pattern, root or "."), root_dir=root or None, recursive=True)
    return sorted(os.path.join(root, name) for name in names if not is_hidden(name))


def _expand_remote(pattern: str, fetcher: Fetcher) -> list[str]:
    wildcard = _WILDCARD.search(pattern)
    if wildcard is None:
        return [pattern] if fetcher.list_files(pattern) else []
    root = pattern[: wildcard.start()].rpartition("/")[0]
    wanted = re.compile(glob_translate(pattern.removeprefix(root + "/")))
    depth = None if "**" in pattern else pattern.removeprefix(root).count("/")
    files = [name.split("/") for name in fetcher.list_files(root, depth) or [] if name]
    names = {"/".join(parts[: last + 1]) for parts in files for last in range(len(parts))}
    return sorted(join(root, name) for name in names if wanted.match(name) and not is_hidden(name))
