"""Why a patch has no figures. Measuring catches these and reports them as a status."""


class RefusalError(Exception):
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
