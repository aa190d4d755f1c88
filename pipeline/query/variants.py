"""Which submissions, boards and variants of the ranking a run has the data for."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches

from parsimony.core.errors import InputError
from pipeline.model.benchmark import HUMAN
from pipeline.model.row import Row
from pipeline.model.variant import Variant
from pipeline.query.database import PEERS, Run
from pipeline.store.manifest import SubmissionEntry

_HAS_REFERENCES = "EXISTS (FROM human WHERE status = 'measured')"
_HAS_FLAGS = "_has_flags()"
_STRICT_DIFFERS = (
    "(SELECT sum(hash(size)) FROM _sized(false, false)) <> (SELECT sum(hash(size)) FROM _sized(true, false))"
)


def find_submission(run: Run, wanted: str) -> SubmissionEntry:
    """The submission that has this name, or else this label. The reference patches and the peers have names too."""
    entries, folded = run.manifest.submissions, wanted.casefold()
    matches = [entry for entry in entries if entry.name == wanted]
    matches = matches or [e for e in entries if folded in (e.name.casefold(), (e.label or e.name).casefold())]
    if not matches and folded in (HUMAN, PEERS):
        return SubmissionEntry(name=folded)
    if len(matches) == 1:
        return matches[0]
    names = [entry.name for entry in entries]
    alike = matches or [entry for entry in entries if folded in f"{entry.name} {entry.label or ''}".casefold()]
    choices = ", ".join([entry.name for entry in alike] or get_close_matches(wanted, names) or names)
    problem = f"{run.folder} has {'several submissions' if matches else 'no submission'} called {wanted!r}."
    raise InputError(f"{problem} Give one of: {choices}" if choices else f"{problem} It holds only reference patches.")


def check_language(run: Run, language: str | None, also: Iterable[str] = ()) -> None:
    """Refuse a language that has no board and is not in `also`."""
    if language is not None and language not in (known := [*run.languages(), *also]):
        raise InputError(f"{run.folder} has no board for {language!r}. Give --language one of: {', '.join(known)}.")


def check_variant(run: Run, variant: Variant) -> None:
    """Refuse a variant that the run lacks the data for."""
    if variant.guarded and not _holds(run, _HAS_FLAGS):
        raise InputError(
            f"--guarded needs flags, and the run at {run.folder} has none: it is imported, "
            "or holds no language that gets every check. Measure it with `parsimony run`, or leave out --guarded."
        )
    if variant.baseline == "human" and not has_references(run):
        raise InputError(f"the run at {run.folder} has no measured reference patch. Leave out --baseline human.")


def has_references(run: Run) -> bool:
    """True if any reference patch is measured."""
    return _holds(run, _HAS_REFERENCES)


def offered_variants(run: Run, usual: Variant) -> dict[str, Variant]:
    """By name, the usual variant and those that the run has the data for and that could differ from it."""
    others = {
        "human": (_HAS_REFERENCES, replace(usual, baseline="human")),
        "strict": (_STRICT_DIFFERS, replace(usual, strict=True)),
        "guarded": (_HAS_FLAGS, replace(usual, guarded=True)),
    }
    offered = {name: variant for name, (needs, variant) in others.items() if _holds(run, needs)}
    return {"peers": usual, **offered, "upstream": Variant(like_upstream=True)}


def guard_notes(run: Run, language: str | None = None) -> dict[str, str]:
    """For each board, or for that of `language`, what the guarded variant leaves out or could not check."""
    boards = run.rows("FROM _guard_counts WHERE language = coalesce($language, language)", language=language)
    return {board["language"]: "; ".join(_guard_gaps(board)) + "." for board in boards}


def _guard_gaps(board: Row) -> Iterator[str]:
    yield (
        f"Guarded, of {board['resolved']:,} resolved, measured {board['language']} attempts: "
        f"{board['hardcoded']:,} left out, as flagged hardcoded_test_input"
    )
    if board["unguarded"]:
        yield f"{board['unguarded']:,} left out, as their net_units_guarded is unknown"
    yield from (f"{count:,} unchecked for {checks}" for checks, count in (board["unchecked"] or {}).items())


def _holds(run: Run, condition: str) -> bool:
    return bool(run.rows(f"SELECT {condition} AS holds")[0]["holds"])
