"""Fails if any module of `parsimony` imports the pipeline or one of its heavy libraries."""

import importlib
import pkgutil
import sys

import parsimony

HEAVY = {"pipeline", "ray", "pyarrow", "duckdb", "fsspec"}
OPTIONAL = {"anthropic", "openai", "tree_sitter", "pygit2", "numpy"}  # loaded only where they are needed


def loaded(packages: set[str]) -> list[str]:
    return sorted(packages & {name.partition(".")[0] for name in sys.modules})


parsimony.measure("", {}.get)
if found := loaded(HEAVY | OPTIONAL):
    sys.exit(f"`parsimony.measure` loads {', '.join(found)}")
for module in pkgutil.walk_packages(parsimony.__path__, "parsimony."):
    importlib.import_module(module.name)
    if found := loaded(HEAVY):
        sys.exit(f"{module.name} loads {', '.join(found)}")
print("parsimony imports nothing heavy")
