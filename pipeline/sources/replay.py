"""Measures upstream's records again, from the addresses in them. Those are a stranger's, and so are not trusted."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import unquote, urlsplit

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetched, Fetcher
from pipeline.io.downloads.globs import data_files
from pipeline.io.downloads.web import is_listed
from pipeline.io.reading import InputFile, Record, read_json, read_patch, read_records
from pipeline.io.reading.fields import PATCH_NAMES, TASK_ID_NAMES
from pipeline.model.addresses import is_http, without_secrets
from pipeline.model.benchmark import Attempt, Task
from pipeline.model.config import SubmissionConfig
from pipeline.model.names import first_names
from pipeline.model.row import Unreadable
from pipeline.sources.context import Context
from pipeline.sources.task_files import checked_task
from pipeline.sources.upstream import UpstreamRecord, holds_records, read_upstream

_ARCHIVE = re.compile(r"\.(tar(\.\w+)?|tgz|zip)($|[/!:])", re.IGNORECASE)
_BY_TASK = "instance_id="
_EMPTY = hashlib.sha256().hexdigest()
_PREDICTION_FIELDS = {"task_id": TASK_ID_NAMES, "patch": PATCH_NAMES}


def read_records_at(location: str, fetcher: Fetcher, notes: list[str]) -> list[UpstreamRecord]:
    """The records in a file, a folder or a glob, without their figures."""
    files = [fetcher.require(each, "records") for each in data_files(location, "records", fetcher, notes)]
    wanted = [file for file in files if holds_records(file, is_named=len(files) == 1)]
    if not wanted:
        raise InputError(f"{without_secrets(location)} holds none of upstream's records; correct `records`")
    notes += [f"{file.name} was skipped: it holds no records" for file in files if file not in wanted]
    return [replace(record, metrics=None, human_metrics=None) for file in wanted for record in read_upstream(file)]


def unlisted_hosts(records: Iterable[UpstreamRecord], hosts: Sequence[str], fetcher: Fetcher) -> list[str]:
    """The hosts that a replay would ask, with any port that an address states, and that are not among `hosts`."""
    addresses = {found for record in records if not isinstance(found := _address(record, fetcher), Unreadable)}
    unlisted = (urlsplit(url) for url in addresses if url and not is_listed(url, hosts))
    return sorted({f"{url.hostname}:{url.port}".removesuffix(":None") for url in unlisted})


def read_checked(entry: SubmissionConfig, fetcher: Fetcher, notes: list[str]) -> list[UpstreamRecord]:
    """The entry's records, if all their addresses are at its `hosts`."""
    records = read_records_at(entry.records or "", fetcher, notes)
    if unlisted := unlisted_hosts(records, entry.hosts, fetcher):
        raise InputError(
            f"the records in {without_secrets(entry.records or '')} name a host that `hosts` does not list "
            f"({first_names(unlisted)}), so no patch was asked for. If you trust it, put this line in their "
            f"[[submissions]]:\nhosts = {json.dumps([*entry.hosts, *unlisted])}"
        )
    return records


def tasks_in(records: Iterable[UpstreamRecord]) -> dict[str, Task]:
    """The tasks that records name. They have no reference patch."""
    tasks, lacking = dict[str, Task](), dict[str, str]()
    for record in records:
        if not (record.repo and record.base_commit):
            lacking.setdefault(record.task_id, record.origin)
            continue
        stated = {field: getattr(record, field) for field in ("task_id", "repo", "base_commit", "language")}
        task = tasks.setdefault(record.task_id, own := checked_task(Record(stated, record.origin)))
        short, long = sorted((task.base_commit or "", record.base_commit), key=len)
        if not long.startswith(short) or (task.repo.lower(), task.language) != (own.repo.lower(), own.language):
            raise InputError(
                f"{record.origin}: an earlier record has the task {task.task_id!r} in {task.repo} at "
                f"{task.base_commit}, in {task.language}. Replay one board at a time, or add [tasks] to the config"
            )
    for task_id, origin in lacking.items():
        if task_id not in tasks:
            raise InputError(f"{origin}: no record gives the `repo` and `base_commit` of {task_id!r}; add [tasks]")
    return tasks


def read_entry(context: Context, records: Sequence[UpstreamRecord]) -> Iterator[Attempt]:
    """The entry's attempts. Patches are downloaded on demand."""
    entry, origin = context.entry, without_secrets(context.entry.records or "")
    firsts = {record.submission: record for record in reversed(records)}
    if len(firsts) > 1 and (entry.name or entry.label):
        key = "name" if entry.name else "label"
        raise InputError(f"{origin} holds {len(firsts)} submissions, but `{key}` is for one; remove it")
    context.check_tasks(origin, "records", (context.task_id(record.task_id) for record in records))
    for name, first in sorted(firsts.items()):
        context.add_submission(entry.name or name, first.origin, harness=first.harness, layout="upstream's records")
    for name in {record.submission for record in records if not record.ranked}:
        context.roster.update(entry.name or name, ranked=False)
    return _attempts([record for record in records if context.task_id(record.task_id) in context.tasks], context)


def _attempts(records: list[UpstreamRecord], context: Context) -> Iterator[Attempt]:
    skipped, changed = list[str](), list[str]()
    for record, patch in _with_patches(records, context.fetcher.only_from(context.entry.hosts)):
        name, task_id = context.entry.name or record.submission, context.task_id(record.task_id)
        attempt = Attempt(name, task_id, None, record.settled_outcome(), record.attempt, record.origin)
        if isinstance(patch, str):
            attempt.unavailable = patch
            skipped += [patch] * isinstance(patch, Unreadable)
        else:
            attempt.patch = patch
            if patch is not None and (sha256 := _sha256(patch)) != record.patch_sha256:
                attempt.unavailable = f"different input: its SHA-256 is {sha256}, the record's {record.patch_sha256}"
                changed.append(f"{task_id} of {name}")
        yield attempt
    context.notes += [f"{skipped.count(why):,} attempts were {why}" for why in sorted(set(skipped))]
    if changed:
        context.notes.append(
            f"different input: {len(changed):,} patches are not those that their records hashed, and were not "
            f"measured ({first_names(changed)})"
        )


def _with_patches(
    records: list[UpstreamRecord], fetcher: Fetcher
) -> Iterator[tuple[UpstreamRecord, bytes | str | None]]:
    """Each record with its patch, with None if it has none, or with why it cannot be had. A file is read once."""
    by_address = defaultdict(list)
    for record in records:
        address = _address(record, fetcher)
        if address is None or isinstance(address, Unreadable):
            yield record, b"" if record.patch_sha256 == _EMPTY else address
        else:
            by_address[address].append(record)
    hashes = {address: each[0].patch_sha256 for address, each in by_address.items() if not _fragment(each[0])}
    files = fetcher.find_all(by_address, holds_patches=True, hashes=hashes)
    for (address, its_records), file in zip(by_address.items(), files, strict=True):
        yield from zip(its_records, _patches_in(file, address, its_records), strict=True)


def _address(record: UpstreamRecord, fetcher: Fetcher) -> str | None:
    """The web address of the file that holds the record's patch, or why it is not asked for. None if none is needed."""
    if record.patch_sha256 in (None, _EMPTY):
        return None
    url, fragment = fetcher.public_address((record.patch_location or "").partition("#")[0]), _fragment(record)
    with suppress(ValueError):
        if is_http(url) and is_listed(url, [urlsplit(url).hostname or ""]):
            is_packed = _ARCHIVE.search(urlsplit(url).path) or (fragment and not fragment.startswith((_BY_TASK, "/")))
            return Unreadable("not replayed: the patch is inside an archive") if is_packed else url
    return Unreadable("not replayed: the record gives no http(s) or s3 address for the patch")


def _fragment(record: UpstreamRecord) -> str:
    return unquote((record.patch_location or "").partition("#")[2])


def _patches_in(file: Fetched, address: str, records: list[UpstreamRecord]) -> list[bytes | str]:
    if not isinstance(file, InputFile):
        return [str(file or f"{without_secrets(address)} is no longer there")] * len(records)
    fragments, wanted = set(map(_fragment, records)), {record.patch_sha256 for record in records}
    found: dict[str, bytes | None] = {}
    try:
        if "" in fragments:
            found[""] = read_patch(file)
        if pointers := [fragment for fragment in fragments if fragment.startswith("/")]:
            document = read_json(file)
            found |= {pointer: _patch_at(pointer, document) for pointer in pointers}
        if any(fragment.startswith(_BY_TASK) for fragment in fragments):
            for row in read_records(file, _PREDICTION_FIELDS, keyed=("task_id", "patch")):
                fragment = f"{_BY_TASK}{row.optional_text('task_id')}"
                # Of a task's several predictions, the one that was hashed is meant.
                if fragment in fragments and _sha256(found.get(fragment) or b"") not in wanted:
                    found[fragment] = row.patch("patch")
    except InputError as error:
        return [str(error)] * len(records)
    patches = (found.get(_fragment(record)) for record in records)
    return [f"{file.name} no longer holds this patch" if patch is None else patch for patch in patches]


def _patch_at(pointer: str, value: Any) -> bytes | None:
    """The patch at a JSON pointer."""
    with suppress(LookupError, TypeError, ValueError):
        for part in pointer.split("/")[1:]:
            value = value[int(part) if isinstance(value, list) else part.replace("~1", "/").replace("~0", "~")]
        return Record({"patch": value}, pointer).patch("patch")
    return None


def _sha256(patch: bytes) -> str:
    return hashlib.sha256(patch).hexdigest()
