"""The `<task>/<prefix>_patch.diff` that SWE-bench Pro's grader leaves. Its list of patches is a predictions file."""

from typing import Self

from pipeline.sources.folder import SubmissionFolder
from pipeline.sources.layouts.patch_files import PatchFiles


class SwebenchPro(PatchFiles):
    name = "patch files"

    @classmethod
    def detect(cls, folder: SubmissionFolder) -> list[Self]:
        files = folder.task_files(r"(?P<task>instance_[^/]+)/[^/]*_patch\.diff")
        return [cls(folder.location, files=files)] if files else []
