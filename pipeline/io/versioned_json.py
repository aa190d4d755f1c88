"""Reads the JSON documents that we store with a version: a run's manifest and a bundle's index."""

import json
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from parsimony.core.errors import InputError

_Model = TypeVar("_Model", bound=BaseModel)


def parse_versioned(
    model: type[_Model], data: bytes, where: str, *, key: str, newest: int, damaged: type[Exception]
) -> _Model:
    """The document as a `model`. Raises `damaged` if it is none, and InputError if its `key` is above `newest`."""
    try:
        document = json.loads(data)
        version = document.get(key) if isinstance(document, dict) else None
        if isinstance(version, int) and version > newest:
            stated = f"{key.replace('_', ' ')} {version}"
            raise InputError(f"{where} has {stated}; this release reads up to {newest}. Upgrade it.")
        return model.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise damaged(f"{where} is damaged: {cause}. Get a whole copy.") from error
    except (ValueError, RecursionError) as error:
        raise damaged(f"{where} is damaged or truncated: {error}. Get a whole copy.") from error
