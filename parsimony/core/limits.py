"""Sizes past which a patch is not measured. None depends on the machine or on the version of Python."""

MAX_PATCH_BYTES = 32 * 2**20
MAX_HUNKS = 20_000  # in one patch's in-scope files
MAX_FILE_BYTES = 4 * 2**20  # an in-scope file, before or after
MAX_FILE_LINES = 200_000
MAX_SOURCE_BYTES = 32 * 2**20  # all of one patch's in-scope files, both sides
MAX_REPEATED_BYTES = 2**30  # files that several sections change, counted once for each later section
MAX_PATH_LENGTH = 4_096
MAX_DEPTH = 1_000  # levels of a syntax tree
MAX_BRACKETS = 100  # brackets open at once in Python
MAX_ALIGNMENT = 200_000_000_000  # one file's units, from its first change to its last, times its churn
