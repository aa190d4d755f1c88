"""Errors that are shown to the user as one message, with no traceback."""


class ParsimonyError(Exception):
    """Something went wrong that is no bug of ours. The message names the cause and the fix."""

    exit_code = 1


class InputError(ParsimonyError):
    """Bad usage or input."""

    exit_code = 2


class MissingPrerequisiteError(InputError):
    """A program or package is not installed. The message holds the command that installs it."""


class BaseUnavailableError(ParsimonyError):
    """A repository, commit or blob could not be had. Raised by `read_base`, it becomes a row's status."""


class RefusalError(Exception):
    """A patch cannot be measured. It becomes the status, and its message the detail."""

    status: str


class InvalidPatchError(RefusalError):
    status = "invalid_patch"


class DoesNotApplyError(RefusalError):
    status = "does_not_apply"


class TooLargeError(RefusalError):
    status = "too_large"


class SourceSyntaxError(RefusalError):
    """A file does not parse. Measuring adds its path and which side it was."""

    status = "syntax_error"

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(line, cause)
        self.line = line
        self.cause = cause


def newer_python_advice(version: str) -> str:
    """Says how to measure code that needs this version. Summaries find the version in a `detail` by these words."""
    return f"needs Python {version} or later; in Parsimony's folder, run: uv tool install --python {version} ."
