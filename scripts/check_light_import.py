"""Fails if any module of `parsimony` imports the pipeline or one of its heavy libraries."""

import importlib
import pkgutil
import sys

import parsimony

HEAVY = {"pipeline", "ray", "pyarrow", "duckdb", "fsspec", "pygit2"}
OPTIONAL = {"anthropic", "openai", "tree_sitter", "numpy"}  # only the modules that need these may load them


def loaded(packages: set[str]) -> list[str]:
    return sorted(packages & {name.partition(".")[0] for name in sys.modules})


if found := loaded(HEAVY | OPTIONAL):
    sys.exit(f"`import parsimony` loads {', '.join(found)}")
for module in pkgutil.walk_packages(parsimony.__path__, "parsimony."):
    importlib.import_module(module.name)
    if found := loaded(HEAVY):
        sys.exit(f"{module.name} loads {', '.join(found)}")
print("parsimony imports nothing heavy")
