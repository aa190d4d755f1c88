"""One submission spread over sub-folders, each with a predictions file and its own report."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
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
from pipeline.sources.layouts.openhands import OpenHands
from pipeline.sources.layouts.predictions import PredictionsFile
from pipeline.sources.outcomes import Outcomes, apply_summary, read_summaries


@dataclass
class Batches(Layout):
    name = "batches"
    contents = "predictions"
    if_repeated = 'end `source` in "/*" if they are two submissions'
    batches: Sequence[tuple[Layout, Outcomes | None]] = field(default_factory=list)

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
        for name in data:
            if base_name(name) == "output.jsonl" and OpenHands.in_file(join(folder.location, name), folder.context):
                by_folder[parent(name)] = [name]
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
        return [cls.of([join(folder.location, name) for (name,) in sorted(by_folder.values())], folder)]

    @classmethod
    def of(cls, predictions: list[str], folder: SubmissionFolder) -> Self:
        """The batches of these predictions files. One without a report of its own has the folder's."""
        context = folder.context
        layouts = [next(iter(OpenHands.in_file(each, context)), PredictionsFile(each)) for each in predictions]
        own = [
            read_summaries(each.summaries(SubmissionFolder(parent(each.location), context)), context)
            for each in layouts
        ]
        shared = read_summaries(folder.summaries(*predictions), context) if any(own) and not all(own) else None
        models = {
            model: each.location
            for each in layouts
            for model in filter(None, {each.model, *folder.models(each.location)})
        }
        if len(set(models.values())) > 1:
            named = first_names(
                f"{model} in {base_name(without_secrets(parent(place)))}" for model, place in models.items()
            )
            context.notes.append(
                f"batches of different models were read as one submission ({named}); {cls.if_repeated}"
            )
        batches = [(layout, outcomes or shared) for layout, outcomes in zip(layouts, own, strict=True)]
        is_listed = any(outcomes and outcomes.lists_resolved for _, outcomes in batches)
        return cls(folder.location, folder.logs(), batches, harness=layouts[0].harness, lists_resolved=is_listed)

    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        reported = set(self.logs.tasks_with("report.json") if self.logs else ())
        for layout, outcomes in self.batches:
            attempts = list(layout.by_key(submission, context).values())
            if outcomes:  # a batch that was run twice must not get the other run's verdicts
                apply_summary(attempts, outcomes, context)
            graded = {each.outcome != "unknown" or each.task_id in reported for each in attempts if each.patch}
            if graded == {False} and any(other for _, other in self.batches) and not context.entry.outcomes:
                context.notes.append(f"no report grades the batch {without_secrets(layout.location)}")
            yield from attempts

    def summaries(self, folder: SubmissionFolder) -> list[list[InputFile]]:
        is_graded = any(outcomes for _, outcomes in self.batches)
        return [] if is_graded else folder.summaries(*(layout.location for layout, _ in self.batches))
