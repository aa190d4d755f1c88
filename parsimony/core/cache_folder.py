"""Where clones, downloads and parsers are kept, unless the user names a folder."""

import os
from pathlib import Path


def default_cache() -> Path:
    import platformdirs  # a hook that measures only Python never gets here

    return Path(os.environ.get("PARSIMONY_CACHE") or platformdirs.user_cache_dir("parsimony"))


def resolve_cache(chosen: Path | None) -> Path:
    """The folder that the user named, else this machine's default, as an absolute path."""
    return (chosen or default_cache()).expanduser().absolute()
