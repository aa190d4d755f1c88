"""How a long operation tells its caller what is going on."""


class Progress:
    """Ignores what it is told. The command line passes a subclass that prints."""

    def rows(self, done: int, total: int) -> None:
        """Called with 0 when the work starts, and again whenever more rows are done."""

    def event(self, text: str) -> None:
        """Called with what should not wait for the end, such as the loss of a node."""


SILENT = Progress()
