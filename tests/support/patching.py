"""Builds patches from the files before and after."""

import difflib

import parsimony
from parsimony.core.changes import split_lines
from parsimony.measuring import prepare

PATH = "shop/cart.py"


def as_bytes(text):
    return text.encode() if isinstance(text, str) else text


def diff(before, after, path=PATH, context=3):
    """A plain unified diff. None stands for a file that does not exist."""
    old = b"/dev/null" if before is None else f"a/{path}".encode()
    new = b"/dev/null" if after is None else f"b/{path}".encode()
    sides = (split_lines(as_bytes(side or "")) for side in (before, after))
    lines = difflib.diff_bytes(difflib.unified_diff, *sides, old, new, n=context)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def measure_patch(patch, base, tests=None, scope=None, language="python"):
    """Measure against a dict of files. The fast and the whole-file way must agree, and read only `base_paths`.

    The parts must add up to the whole.
    """
    prepared = prepare(patch, language, scope)
    fetched = {path: as_bytes(base.get(path)) for path in prepared.base_paths}
    measurement = parsimony.measure(patch, fetched.__getitem__, language, tests=tests, scope=scope)
    assert measurement == prepared.measure(fetched.__getitem__, tests=tests, whole_file=True)
    if measurement.status == "measured":
        assert sum(role.net_units for role in measurement.roles) == measurement.net_units
        for name in ("units_added", "units_deleted", "net_units") if measurement.definitions is not None else ():
            assert sum(getattr(each, name) for each in measurement.definitions) == getattr(measurement, name)
    return measurement


def measure_files(before, after, **options):
    """`after` holds only the files that change, with None for one that is deleted."""
    return measure_patch(
        b"".join(diff(before.get(path), text, path) for path, text in after.items()), before, **options
    )


def measure_edit(before, after, **options):
    return measure_files({PATH: before}, {PATH: after}, **options)
