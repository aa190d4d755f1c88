"""Which Python files count."""

import re

from parsimony.core.scope import ScopeRules

_PARTS = """
    test tests doc docs documentation examples benchmarks fixtures testdata test_data vendor vendored _vendor _vendored
    third_party third-party external node_modules venv .venv generated build dist __pycache__ .github migrations
"""

RULES = ScopeRules(
    extensions=(".py",),
    parts=frozenset(_PARTS.split()),
    part_exceptions=(
        ("test", re.compile(r"django/test/")),
        ("migrations", re.compile(r"django/db/migrations/(?:.*/)?(?![0-9]{4,}_)[^/]*\Z")),
    ),
    first_parts=frozenset({"testing"}),
    names=frozenset({"test.py", "tests.py"}),
    name_prefixes=("test_", "conftest.", "setup.", "_vendor"),
    name_suffixes=("_test.py", "_pb2.py", "_pb2_grpc.py"),
    excludes_new_root_files=True,
    generated=re.compile(
        r"\s*#\s*(?:this file (?:is|was) )?(?:auto[- ]?generated|generated (?:by|file)|do not edit)\b", re.IGNORECASE
    ),
)
