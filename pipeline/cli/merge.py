"""`parsimony merge`."""

from pipeline.cli.import_ import combining_command

command = combining_command("merge", "SOURCE...", "Merged", "Make one run of several runs, record files and tables.")
