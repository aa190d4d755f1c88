"""Compares a run with what people publish in place of its rows: its digest, or its SHA256SUMS."""

import re

from pipeline.io.reading import InputFile, read_text
from pipeline.published.findings import IDENTICAL, MISMATCH, Check
from pipeline.published.integrity import CheckedRun, parse_checksums
from pipeline.store.manifest import CHECKSUMS, MANIFEST
from pipeline.store.shards import SHARD_FOLDER

_DIGEST = re.compile(r"\s*(?:(?:sha-?256|digest)\s*[:=]\s*)?([0-9a-f]{12,64})\s*", re.IGNORECASE)
_RUN_FILE = re.compile(rf"(?:.*/)?({SHARD_FOLDER}/[^/]+|{re.escape(MANIFEST)})")
_NO_SETTINGS = "a hash of the rows does not say who is ranked"
_GIVE_MANIFEST = f"give --against the other run's {MANIFEST}"


def digest_in(text: str) -> str | None:
    """The digest that the text is, whole or cut to 12 digits or more."""
    found = _DIGEST.fullmatch(text)
    return found[1].lower() if found else None


def listed_run_files(file: InputFile) -> dict[str, str]:
    """The hashes that a file of checksums has for a manifest and shards, by their names within the run."""
    listed = parse_checksums(read_text(file))
    return {found[1]: sha256 for name, sha256 in listed.items() if (found := _RUN_FILE.fullmatch(name))}


def check_digest(run: CheckedRun, digest: str, against: str) -> Check:
    check = Check("digest", "The digest of the rows against a published one", against, gap=_NO_SETTINGS)
    if run.counted.digest.startswith(digest):
        check.sentences += [
            f"The inputs and figures of all {run.counted.rows:,} rows give this digest.",
            f"Not checked, as no digest holds it: `ranked`, harnesses, the scope and published solve rates. For those, "
            f"and for flags, {_GIVE_MANIFEST}.",
        ]
    else:
        check.fail(f"The digests differ: {run.counted.digest} here, {digest} there. To see where, {_GIVE_MANIFEST}.")
    return check


def check_checksums(run: CheckedRun, listed: dict[str, str], against: str) -> Check:
    """Compare bytes. A manifest that is the same vouches for its shards, so a list need not have those."""
    check = Check("checksums", f"Files against a published {CHECKSUMS}", against)
    own = {shard.path: shard.sha256 for shard in run.counted.shards} | {MANIFEST: run.sha256}
    if not listed:
        check.fail(f"There is nothing to compare: it lists no shard and no {MANIFEST}.")
        return check
    differing = [path for path in listed if own.get(path) != listed[path]]
    if MANIFEST not in listed:
        differing += own.keys() - listed.keys() - {MANIFEST}
        check.gap = _NO_SETTINGS
        check.sentences.append(f"Not checked, as it is not listed: {MANIFEST}, which says who is ranked.")
    if not differing:
        check.sentences.append(f"All {len(listed):,} listed files are {IDENTICAL}.")
        return check
    check.tables["files"] = [
        {"result": MISMATCH, "path": path, "detail": "other bytes" if path in listed else "it is not listed"}
        for path in sorted(differing)
    ]
    if differing == [MANIFEST] and listed.keys() == own.keys():
        check.fail(
            f"Every shard has the same bytes, so the rows are the same. Only {MANIFEST} differs. It holds paths and "
            f"versions, but also who is ranked: to tell which, {_GIVE_MANIFEST}."
        )
        return check
    check.fail(
        "The bytes differ, which the same rows also do under another release or version of pyarrow. "
        f"The digests depend on the rows alone: {_GIVE_MANIFEST}, or its digest."
    )
    return check
