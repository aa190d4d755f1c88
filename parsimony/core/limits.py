"""Sizes past which a patch is not measured. None depends on the machine or on the version of Python."""

MAX_PATCH_BYTES = 128 * 2**20  # a whole patch: a reader may stop one byte past it
MAX_PATCH_PARTS = 500_000  # headers and hunks in a whole patch
MAX_HUNK_BYTES = 32 * 2**20  # in one patch's in-scope files
MAX_HUNKS = 20_000  # in one patch's in-scope files
MAX_FILE_BYTES = 4 * 2**20  # an in-scope file, before or after
MAX_FILE_LINES = 200_000
MAX_FILE_TOKENS = 600_000  # words and signs, on which a parser's memory depends: this keeps it under 1 GB
MAX_SOURCE_BYTES = 32 * 2**20  # all of one patch's in-scope files, both sides
MAX_REPEATED_BYTES = 2**30  # files that several sections change, counted once for each later section
MAX_PATH_LENGTH = 4_096
MAX_DEPTH = 1_000  # levels of a syntax tree
MAX_BRACKETS = 100  # brackets open at once in Python
MAX_ALIGNMENT = 200_000_000_000  # one file's units, from its first change to its last, times its churn
# Past these, a patch is measured, but `duplicated_units` is unknown.
MAX_SOUGHT_UNITS = 500_000  # added units
MAX_PAIRING = 10_000_000_000  # the units of one edit before, times those after
