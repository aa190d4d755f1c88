"""Finds the files of a Hugging Face data set.

Of `huggingface_hub`, only what makes no request of ours is used. Its own downloads also fetch a list of coding agents,
report which one is running, and go to storage hosts by a protocol of their own.
"""

import re
from urllib.parse import quote

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.remote import UnavailableError
from pipeline.io.downloads.web import HUGGING_FACE, hugging_face_endpoint
from pipeline.io.locations import is_data_file, stem
from pipeline.io.reading import InputFile, read_json
from pipeline.model.addresses import without_secrets
from pipeline.model.config import TasksConfig
from pipeline.model.names import first_names

_DATA_SET = re.compile(r"(hf:/|https?://.+?)/datasets/([\w.-]+/[\w.-]+?)(?:@([^/]+))?/?")


def data_set_files(config: TasksConfig, fetcher: Fetcher) -> list[str]:
    """The addresses of the files of the config's split, which are downloaded. Empty if the source is no data set."""
    data_set = _DATA_SET.fullmatch(config.source)
    if not data_set or is_data_file(config.source):
        return []
    host, name, revision = data_set.groups()
    host = hugging_face_endpoint() if host in ("hf:/", HUGGING_FACE) else host
    revision = quote(revision or config.revision, safe="")
    listing = _download(fetcher.pin(f"{host}/api/datasets/{name}/revision/{revision}"), config, fetcher)
    del fetcher.inputs[listing.name]  # it counts downloads and likes, so its hash would never be found again
    match read_json(listing):
        case {"siblings": [*siblings], **rest}:
            files = sorted(str(file.get("rfilename")) for file in siblings if isinstance(file, dict))
            commit = quote(str(rest.get("sha") or revision), safe="")  # so that all files are of one revision
        case _:
            raise InputError(f"{listing.name} does not list a data set's files; correct `tasks.source` in the config")
    root = fetcher.pin(f"{host}/datasets/{name}/resolve/{commit}")
    locations = [f"{root}/{quote(file)}" for file in _of_split(files, config)]
    for location in locations:
        _download(location, config, fetcher)
    return locations


def _download(url: str, config: TasksConfig, fetcher: Fetcher) -> InputFile:
    try:
        return fetcher.require(url, "tasks.source")
    except UnavailableError as error:
        if error.status not in (401, 403):
            raise
        raise InputError(
            f"{without_secrets(config.source)} {_why_refused(error)}. To log in, run `hf auth login` or set HF_TOKEN"
        ) from error


def _why_refused(refusal: UnavailableError) -> str:
    import httpx2  # slow to import, as the next is
    from huggingface_hub import errors, hf_raise_for_status

    request = httpx2.Request("GET", HUGGING_FACE)  # never sent
    try:
        hf_raise_for_status(httpx2.Response(refusal.status or 401, headers=refusal.headers, request=request))
    except errors.GatedRepoError:
        return "is gated; accept its terms on its page"
    except errors.HfHubHTTPError as error:
        said = f": {error.server_message}" if error.server_message else ""
    return f"is mistyped or private, or the token is wrong (HTTP {refusal.status}{said}); check `tasks.source`"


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
