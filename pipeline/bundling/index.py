"""`bundle.json`: a bundle's files and their hashes. Keys are only ever added, and every version stays readable."""

import hashlib
import json
import re
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from parsimony.errors import InputError, ParsimonyError
from pipeline.locations import Folder
from pipeline.store.digests import Digests

BUNDLE_VERSION = 1
INDEX = "bundle.json"
CONFIG = "config.toml"

_Name = Annotated[str, StringConstraints(pattern=re.compile(r"^(\w[\w-]*/)*\w[\w.-]*\Z", re.ASCII))]  # stays inside


class BrokenBundleError(ParsimonyError):
    """A bundle's files are damaged, or disagree with its index."""


class Pack(BaseModel):
    """One file of base files. All of a commit's are in the same pack."""

    model_config = ConfigDict(extra="allow")

    path: _Name
    repo: str
    commits: list[str]


class BundleIndex(BaseModel):
    model_config = ConfigDict(extra="allow")

    bundle_version: int
    name: str
    digest: str  # of the run that was bundled
    digests: Digests
    versions: dict[str, str]
    files: dict[_Name, str]  # the SHA-256 of each
    packs: list[Pack]


def read_index(folder: Folder) -> BundleIndex:
    data = folder.read(INDEX)
    if data is None:
        raise InputError(f"there is no bundle at {folder}: {INDEX} is missing. Correct `repos.bundle` in the config.")
    try:
        document = json.loads(data)
        version = document.get("bundle_version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > BUNDLE_VERSION:
            raise InputError(
                f"{folder}/{INDEX} has version {version}; this release reads up to {BUNDLE_VERSION}. Upgrade it."
            )
        return BundleIndex.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise BrokenBundleError(f"{folder}/{INDEX} is damaged: {cause}. Get a whole copy.") from error
    except (ValueError, RecursionError) as error:
        raise BrokenBundleError(f"{folder}/{INDEX} is damaged or truncated: {error}. Get a whole copy.") from error


def read_checked(folder: Folder, index: BundleIndex, name: str) -> bytes:
    data = folder.read(name)
    if data is None:
        raise BrokenBundleError(f"{folder}/{name} is missing, though {INDEX} lists it. Get a whole copy.")
    if hashlib.sha256(data).hexdigest() != index.files.get(name):
        raise BrokenBundleError(f"{folder}/{name} was changed: its SHA-256 is not that in {INDEX}. Get a whole copy.")
    return data
