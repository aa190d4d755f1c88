"""Where clones, downloads and parsers are kept, unless the user names a folder."""

import os
from pathlib import Path

import platformdirs


def default_cache() -> Path:
    return Path(os.environ.get("PARSIMONY_CACHE") or platformdirs.user_cache_dir("parsimony"))
