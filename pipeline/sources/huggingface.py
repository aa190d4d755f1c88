"""Finds the files of one split of a Hugging Face data set."""

import os
import re
from urllib.parse import quote

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.places import is_data_file, stem
from pipeline.io.reading import read_json
from pipeline.model.addresses import without_secrets
from pipeline.model.config import TasksConfig
from pipeline.model.names import first_names

_DATA_SET = re.compile(r"(hf:/|https?://.+?)/datasets/([\w.-]+/[\w.-]+?)(?:@([^/]+))?/?")
_HUB = "https://huggingface.co"


def is_data_set(source: str) -> bool:
    return _DATA_SET.fullmatch(source) is not None and not is_data_file(source)


def split_files(config: TasksConfig, fetcher: Fetcher) -> list[str]:
    host, name, revision = _DATA_SET.fullmatch(config.source).groups()  # type: ignore[union-attr]
    hub = (os.environ.get("HF_ENDPOINT") or _HUB).rstrip("/")
    host, revision = hub if host in ("hf:/", _HUB) else host, quote(revision or config.revision, safe="")
    if token := os.environ.get("HF_TOKEN", "").strip():
        fetcher.remote.headers[f"{hub}/"] = {"Authorization": f"Bearer {token}"}
    listing = fetcher.require(f"{host}/api/datasets/{name}/revision/{revision}", "tasks.source")
    match read_json(listing):
        case {"siblings": [*siblings], **rest}:
            files = sorted(str(file.get("rfilename")) for file in siblings if isinstance(file, dict))
            commit = quote(str(rest.get("sha") or revision), safe="")  # so that all files are of one revision
        case _:
            raise InputError(f"{listing.name} does not list a data set's files; correct `tasks.source` in the config")
    return [f"{host}/datasets/{name}/resolve/{commit}/{quote(file)}" for file in _of_split(files, config)]


def _of_split(files: list[str], config: TasksConfig) -> list[str]:
    data = [file for file in files if is_data_file(file)]
    split_name = re.compile(rf"{re.escape(config.split)}(-\d+.*)?")
    chosen = [file for file in data if split_name.fullmatch(stem(file)) or config.split in file.split("/")[:-1]]
    if not chosen:
        raise InputError(
            f"{without_secrets(config.source)} has no split {config.split!r} among its files ({first_names(data)}); "
            "set `split` under [tasks]"
        )
    return [file for file in chosen if file.endswith(".parquet")] or chosen
