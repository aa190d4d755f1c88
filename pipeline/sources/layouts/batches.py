"""One submission spread over sub-folders, each with a predictions file and its own report."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from parsimony.core.errors import InputError
from pipeline.io.locations import base_name, is_data_file, join, parent
from pipeline.io.reading import InputFile
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Attempt
from pipeline.model.names import first_names
from pipeline.sources.context import Context
from pipeline.sources.folder import SubmissionFolder, is_named_for_a_model
from pipeline.sources.layouts import Layout
from pipeline.sources.layouts.predictions import PredictionsFile
from pipeline.sources.outcomes import Outcomes, apply_summary, read_summaries


@dataclass
class Batches(Layout):
    name = "batches"
    contents = "predictions"
    batches: dict[str, Outcomes | None] = field(default_factory=dict)  # by the location of the predictions

    @classmethod
    def detect(cls, folder: SubmissionFolder) -> list[Self]:
        """Sub-folders are batches if one has a report `<model>.<run>.json`, or if their names differ only in digits."""
        data = [name for name in folder.names or () if "/" in name and is_data_file(name)]
        graded = {parent(name) for name in data if is_named_for_a_model(name)}
        by_folder = defaultdict(list)
        named = {name for name in data if "pred" in base_name(name).lower()}
        found = folder.predictions([name for name in data if parent(name) in graded or name in named])
        for name in found:
            by_folder[parent(name)].append(name)
        are_numbered = len({re.sub(r"\d+", "", name) for name in by_folder}) == 1 < len(by_folder)
        if not (are_numbered or graded & by_folder.keys()):
            return []
        for first, *others in by_folder.values():
            if others:
                raise InputError(
                    f"{without_secrets(folder.location)} has several predictions files in one batch "
                    f"({first_names([first, *others])}); give each submission its own [[submissions]], with `source` "
                    f'and a glob like `predictions = "{without_secrets(folder.location)}/*/{first.partition("/")[2]}"`'
                )
        if empty := [name for name in named if parent(name) not in by_folder]:
            folder.context.notes.append(f"{without_secrets(folder.location)}: {first_names(empty)} held no predictions")
        return [cls.of([join(folder.location, name) for (name,) in by_folder.values()], folder)]

    @classmethod
    def of(cls, predictions: list[str], folder: SubmissionFolder) -> Self:
        """The batches of these predictions files."""
        context = folder.context
        batches = {
            location: read_summaries(SubmissionFolder(parent(location), context).summaries(location), context)
            for location in predictions
        }
        is_listed = any(outcomes and outcomes.lists_resolved for outcomes in batches.values())
        return cls(folder.location, folder.logs(), batches, lists_resolved=is_listed)

    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        for location, outcomes in self.batches.items():
            attempts = list(PredictionsFile(location).attempts(submission, context))
            if outcomes:  # a batch that was run twice must not get the other run's verdicts
                apply_summary(attempts, outcomes, context)
            yield from attempts

    def summaries(self, folder: SubmissionFolder) -> list[list[InputFile]]:
        return [] if any(self.batches.values()) else folder.summaries(*self.batches)
