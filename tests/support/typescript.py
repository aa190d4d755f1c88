"""The TypeScript parser, which tests do not install themselves."""

import os
from pathlib import Path

import pytest


def typescript_folder():
    folder = os.environ.get("PARSIMONY_TYPESCRIPT")
    if not folder:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("set PARSIMONY_TYPESCRIPT to the folder that `parsimony setup typescript` prints")
    return Path(folder)


def needs_parser(language):
    if language in ("javascript", "typescript"):
        typescript_folder()
