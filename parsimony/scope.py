"""Which files count: the user's adjustments to the published rules."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scope:
    """Adjusts which files are measured. `Scope()` is the published scope. Globs are written as in .gitignore."""

    include: tuple[str, ...] = ()  # brings back source files that the built-in rules exclude
    exclude: tuple[str, ...] = ()  # wins over `include`
    new_root_files: bool = False  # whether a file created in the repository's root counts
    only: tuple[str, ...] = ()  # if given, every other path is excluded
    own_extensions_only: bool = False  # whether the JavaScript track leaves .ts files alone, and the reverse
    new_generated_files: bool = True  # whether a file that is created with a generated header counts
