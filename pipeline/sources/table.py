"""Attempts in a table: any number of submissions and attempts, streamed in bounded memory."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from parsimony.core.errors import InputError
from pipeline.io.downloads.globs import data_files
from pipeline.io.reading import InputFile, MissingColumnError, Record, first_fields, read_records
from pipeline.io.reading.fields import ATTEMPT_FIELDS, PATCH_NAMES, attempt_number
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Attempt
from pipeline.sources.context import Context, Roster

_FIELDS = ATTEMPT_FIELDS | {"patch": PATCH_NAMES}


def read_entry(context: Context) -> Iterator[Attempt]:
    locations = data_files(context.entry.table or "", "table", context.fetcher, context.notes)
    return (_last_attempts if context.keeps_last else _attempts)(locations, context)


def is_table(file: InputFile) -> bool:
    """True if a file has all that a table needs without a `columns` mapping."""
    with suppress(InputError):  # what it is then read as says what is wrong
        return first_fields(file, _FIELDS) >= {"submission", "task_id", "patch", "resolved"}
    return False


def _last_attempts(locations: list[str], context: Context) -> Iterator[Attempt]:
    """The last row of each attempt. The table is read twice, so that memory holds only the keys."""
    last, dropped = {}, []
    for row, attempt in enumerate(_attempts(locations, replace(context, notes=[], roster=Roster()))):
        last[attempt.submission, attempt.task_id, attempt.attempt] = row
    for row, attempt in enumerate(_attempts(locations, context)):
        if last.get((attempt.submission, attempt.task_id, attempt.attempt)) == row:
            yield attempt
        else:
            dropped.append(attempt.task_id)
    context.note_repeats(without_secrets(context.entry.table or ""), dropped)


def _attempts(locations: list[str], context: Context) -> Iterator[Attempt]:
    table = _Table(context)
    for location in locations:
        try:
            file = context.fetcher.require(location, "table")  # in a dry run too: only it says which rows there are
            yield from table.read(file, is_only_file=len(locations) == 1)
        except MissingColumnError as error:
            raise InputError(f"{error}, or map it with `columns` in the config") from error
    table.refuse_strangers()


class _Table:
    def __init__(self, context: Context) -> None:
        self._entry, self._context = context.entry, context
        self._names: dict[str | None, str] = {}  # the submission for each value of that column
        self._ranked: dict[str, bool] = {}
        self._strangers: dict[str | None, tuple[str, str] | None] = {}  # a row and its task, until one's task is known

    def read(self, file: InputFile, is_only_file: bool) -> Iterator[Attempt]:
        entry, context = self._entry, self._context
        required = ["task_id", "patch", "resolved", *([] if entry.name else ["submission"]), *entry.columns]
        rows, blank, skipped = 0, 0, Counter[str]()
        for record in read_records(file, _FIELDS, required=required, renamed=context.renamed, is_partitioned=True):
            rows += 1
            task_id = context.task_id(record.optional_text("task_id") or self._lacks(record, "task_id"))
            written = record.optional_text("submission")
            if task_id in context.known_ids:
                self._strangers[written] = None
            else:
                self._strangers.setdefault(written, (record.origin, task_id))
                skipped[task_id] += 1
            if task_id in context.tasks:
                name = self._names.get(written) or self._add_submission(written, record)
                if "ranked" in record.values:
                    self._read_ranked(name, record)
                patch, outcome, cost = record.patch("patch"), context.outcome(record), record.number("cost_usd")
                blank += patch is None and record.is_csv
                yield Attempt(name, task_id, patch, outcome, attempt_number(record), record.origin, None, cost)
        context.note_unknown_tasks(file.name, "attempts", skipped)
        if blank:
            context.notes.append(f"{file.name}: {blank} empty patch cells were read as missing, not as empty patches")
        if not rows and is_only_file:
            raise InputError(f"{file.name} holds no attempts; write it again, or leave it out of the config")
        if not rows:
            context.notes.append(f"{file.name} holds no attempts")

    def refuse_strangers(self) -> None:
        """Stop at a submission none of whose tasks is in the benchmark."""
        for written, row in self._strangers.items():
            if row and (name := self._entry.name or written):
                raise self._context.no_known_task(f"{row[0]}, submission {name!r}", "attempts", row[1])

    def _add_submission(self, written: str | None, record: Record) -> str:
        entry = self._entry
        if self._names and (entry.name or entry.label):
            raise InputError(
                f"{record.origin}: the table holds several submissions ({next(iter(self._names))!r}, {written!r}), "
                f"but `{'name' if entry.name else 'label'}` in the config is for one; remove it"
            )
        name = self._names[written] = entry.name or written or self._lacks(record, "submission")
        self._context.add_submission(name, record.origin, harness=record.optional_text("harness"), layout="a table")
        return name

    def _read_ranked(self, name: str, record: Record) -> None:
        if (is_ranked := record.flag("ranked")) is None:
            return
        if name not in self._ranked and not is_ranked:
            self._context.roster.update(name, ranked=False)
        if self._ranked.setdefault(name, is_ranked) != is_ranked:
            raise record.error("ranked", f"differs from an earlier row of {name!r}; a submission is ranked as a whole")

    def _lacks(self, record: Record, field: str) -> str:
        if field in record.values:
            return record.text(field)
        raise MissingColumnError(f"{record.origin} has no `{self._context.renamed.get(field, [field])[0]}`; add it")
