"""A file for each attempt, as the config's `patches` names them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pipeline.io.locations import is_data_file
from pipeline.io.reading import InputFile, MissingColumnError
from pipeline.io.reading.fields import COST_NAMES, PATCH_NAMES
from pipeline.model.benchmark import Attempt
from pipeline.sources.context import Context
from pipeline.sources.layouts import Layout, attempts_in_files, record_or_blank
from pipeline.sources.outcomes import reward_outcome

_FIELDS = {"patch": PATCH_NAMES, "resolved": [], "cost_usd": COST_NAMES}


@dataclass
class PatchFiles(Layout):
    name = "a path template"
    files: list[tuple[str, int, str]] = field(default_factory=list)

    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        has_patch = []

        def read(file: InputFile, attempt: Attempt) -> None:
            if is_data_file(file.name) or file.name.endswith(".pred") or "patch" in context.renamed:
                record = record_or_blank(file, _FIELDS, context)
                attempt.patch, attempt.cost_usd = record.patch("patch"), record.number("cost_usd")
                attempt.outcome = reward_outcome(record, context)
                has_patch.append("patch" in record.values)
            else:
                attempt.patch = context.patch_in(file)

        for attempt in attempts_in_files(self.files, read, submission, context):
            yield attempt
        if has_patch and not any(has_patch):
            raise MissingColumnError(
                f"{submission}: no file like {attempt.origin} is a JSON object with a patch; "
                'say where it is, as in `columns = { patch = "info.submission" }`'
            )
