"""Attempts in a table: any number of submissions and attempts, streamed in bounded memory."""

from collections import Counter
from collections.abc import Iterator

from parsimony.core.errors import InputError
from parsimony.core.text import EncodingError
from pipeline.io.downloads.fetcher import NotDownloadedError
from pipeline.io.downloads.globs import data_files
from pipeline.io.reading import InputFile, MissingColumnError, Record, read_records
from pipeline.io.reading.fields import ATTEMPT_FIELDS, attempt_number
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Attempt
from pipeline.sources.context import Context

_FIELDS = ATTEMPT_FIELDS | {"patch": ["model_patch", "diff"]}


def read_entry(context: Context) -> Iterator[Attempt]:
    return _Table(context).attempts(data_files(context.entry.table or "", "table", context.fetcher, context.notes))


def is_table(file: InputFile) -> bool:
    """True if a file has all that a table needs without a `columns` mapping."""
    needed = ["submission", "task_id", "patch", "resolved"]
    try:
        first = next(read_records(file, _FIELDS, required=needed), None)
    except EncodingError:
        raise
    except InputError:
        return False
    return first is not None and all(field in first.values for field in needed)


class _Table:
    def __init__(self, context: Context) -> None:
        self._entry, self._context = context.entry, context
        self._names: dict[str | None, str] = {}  # the submission for each value of that column

    def attempts(self, locations: list[str]) -> Iterator[Attempt]:
        for location in locations:
            try:
                file = self._context.fetcher.require(location, "table", holds_patches=True)
                yield from self._read(file, is_only_file=len(locations) == 1)
            except MissingColumnError as error:
                raise InputError(f"{error}, or map it with `columns` in the config") from error
            except NotDownloadedError as error:
                self._context.notes.append(f"{without_secrets(location)}: {error}, so its attempts are not counted")

    def _read(self, file: InputFile, is_only_file: bool) -> Iterator[Attempt]:
        entry, context = self._entry, self._context
        required = ["task_id", "patch", "resolved", *([] if entry.name else ["submission"])]
        renamed = {str(field): column for field, column in entry.columns.items()}
        rows, blank, skipped = 0, 0, Counter[str]()
        for record in read_records(file, _FIELDS, required=required, renamed=renamed):
            rows += 1
            task_id = record.optional_text("task_id") or self._lacks(record, "task_id")
            if task_id in context.tasks:
                written = record.optional_text("submission")
                name = self._names.get(written) or self._add_submission(written, record)
                patch, outcome, cost = record.patch("patch"), record.outcome("resolved"), record.number("cost_usd")
                blank += patch is None and record.is_csv
                yield Attempt(name, task_id, patch, outcome, attempt_number(record), record.origin, None, cost)
            else:
                skipped[task_id] += 1
        context.note_unknown_tasks(file.name, "attempts", skipped)
        if blank:
            context.notes.append(f"{file.name}: {blank} empty patch cells were read as missing, not as empty patches")
        if not rows and is_only_file:
            raise InputError(f"{file.name} holds no attempts; write it again, or leave it out of the config")
        if not rows:
            context.notes.append(f"{file.name} holds no attempts")

    def _add_submission(self, written: str | None, record: Record) -> str:
        entry = self._entry
        if self._names and (entry.name or entry.label):
            raise InputError(
                f"{record.origin}: the table holds several submissions ({next(iter(self._names))!r}, {written!r}), "
                f"but `{'name' if entry.name else 'label'}` in the config is for one; remove it"
            )
        name = self._names[written] = entry.name or written or self._lacks(record, "submission")
        self._context.add_submission(name, record.origin, harness=record.optional_text("harness"))
        return name

    def _lacks(self, record: Record, field: str) -> str:
        if field in record.values:
            return record.text(field)
        column = self._entry.columns.get(field, field)  # type: ignore[call-overload]
        raise MissingColumnError(f"{record.origin} has no `{column}`; add it")
