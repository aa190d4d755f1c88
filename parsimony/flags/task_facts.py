"""What a benchmark knows of a task, by which the checks tell what the task asks for from what it does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from parsimony.core.changes import FileChange
from parsimony.core.errors import RefusalError
from parsimony.flags.edited import EditedFile, added_text, edited_file
from parsimony.flags.literal_search import LiteralSearch, search_of_tests
from parsimony.flags.reference_overlap import ReferenceRuns
from parsimony.languages import get_language
from parsimony.languages.comparing import compare_file


@dataclass(frozen=True)
class TaskFacts:
    """Any part may be missing. What follows from them is worked out once, and only if a check asks."""

    language: str = "python"
    tests: str | None = None
    problem_statement: str | None = None
    reference: Sequence[FileChange] = ()  # the files in scope
    whole_file: bool = False

    @cached_property
    def test_literals(self) -> LiteralSearch:
        return search_of_tests(self.tests or "")

    @cached_property
    def stated_literals(self) -> LiteralSearch:
        """Those that the problem states or the reference adds."""
        added = (added_text(change).decode("utf-8", "replace") for change in self.reference)
        return LiteralSearch("\n".join([self.problem_statement or "", *added]))

    @cached_property
    def reference_files(self) -> list[EditedFile]:
        """The reference's edited units, or none if it cannot be measured."""
        language = get_language(self.language)
        try:
            files = [compare_file(change, language, whole_file=self.whole_file) for change in self.reference]
            return [edited_file(file, language) for file in files]
        except RefusalError:
            return []

    @cached_property
    def reference_runs(self) -> ReferenceRuns:
        return ReferenceRuns(self.reference, self.problem_statement or "", self.language)
