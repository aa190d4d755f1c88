"""What measuring one patch gives."""

from dataclasses import dataclass
from typing import NamedTuple

FLAGS = ("hardcoded_test_input", "hidden_code", "removed_check", "scratch_file", "unrelated_deletion")
ROLES = ("imports", "types", "logging", "checks", "errors", "definitions", "branching", "logic")
MODULE = "(module)"  # as the name of a definition: all of a file that is in none


def printable(text: str) -> str:
    """Spell out what UTF-8 cannot encode: a path's odd byte becomes `\\xe9`."""
    if text.isascii():
        return text
    try:
        return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace").decode()


class FileMeasurement(NamedTuple):
    """One file of a patch. Its figures are None if it is excluded or the patch was not measured."""

    path: str
    excluded_because: str | None = None
    net_units: int | None = None
    units_added: int | None = None
    units_deleted: int | None = None
    churn: int | None = None
    structural_churn: int | None = None
    ast_delta: int | None = None
    complexity_delta: int | None = None


class DefinitionMeasurement(NamedTuple):
    """The units of a patch that lie in one function, method, class or type, and in none that it holds."""

    path: str
    name: str  # qualified, as in `Cart.total`, or MODULE
    change: str  # new, edited or deleted
    line: int  # in the patched file, or in the base if it is deleted
    units_added: int
    units_deleted: int
    net_units: int


class RoleMeasurement(NamedTuple):
    role: str
    net_units: int


class FlagDetail(NamedTuple):
    flag: str
    path: str
    line: int
    reason: str


@dataclass(frozen=True)
class Measurement:
    """The figures of one patch. They are None unless `status` is "measured": unknown is never zero."""

    status: str
    detail: str | None = None
    repairs: tuple[str, ...] = ()
    net_units: int | None = None
    units_added: int | None = None
    units_deleted: int | None = None
    churn: int | None = None
    structural_churn: int | None = None
    ast_delta: int | None = None
    complexity_delta: int | None = None
    files_changed: int | None = None
    touched_files: tuple[str, ...] = ()
    excluded_files: tuple[str, ...] = ()
    files: tuple[FileMeasurement, ...] = ()
    moved_units: int | None = None
    churn_without_moves: int | None = None
    unrelated_deleted_units: int | None = None
    hidden_units: int | None = None
    net_units_guarded: int | None = None
    flags: tuple[str, ...] = ()
    flags_unchecked: tuple[str, ...] = FLAGS
    flag_details: tuple[FlagDetail, ...] = ()
    patch_sha256: str | None = None
    language: str | None = None
    reference_overlap: float | None = None
    definitions: tuple[DefinitionMeasurement, ...] | None = None
    roles: tuple[RoleMeasurement, ...] | None = None
    duplicated_units: int | None = None

    @classmethod
    def unmeasured(cls, status: str, detail: str | None = None) -> "Measurement":
        return cls(status, detail and printable(detail))
