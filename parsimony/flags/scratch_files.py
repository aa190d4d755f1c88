"""`scratch_file`: a new in-scope file that looks like a reproduction or debugging script, and that nothing imports."""

import re

from parsimony.core.measurement import FlagDetail
from parsimony.flags.edited import EditedFile
from parsimony.flags.imports import imports_of, module_name, words_of
from parsimony.patches.reading import Section
from parsimony.patches.selection import added_lines

_SCRATCH_NAME = re.compile(r"(?<![a-z])(?:repro(?:duc(?:e|er|tion))?|scratch|mwe)(?![a-z])")
_SUSPECT_NAME = re.compile(
    r"(?<![a-z])(?:debug|tmp|temp|verify|verification|check|validate|demo|try|bug|issue|fix|test|example)(?![a-z])"
)
_RUNS = re.compile(rb"^(?:if __name__ *==|print\(|assert |try:\s+print\()", re.MULTILINE)
_SPEAKS_OF_A_BUG = re.compile(
    rb"\b(?:reproduc|the (?:bug|issue|fix)\b|expected(?::| (?:result|output|behaviou?r|value)))", re.IGNORECASE
)


def scratch_files(files: list[EditedFile], excluded: list[Section]) -> list[FlagDetail]:
    new = [file.change for file in files if file.change.old_path is None]
    suspects = [(change.path, sign) for change in new if (sign := scratch_sign(change.path, change.after))]
    if not suspects:
        return []
    imported = words_of(line for section in excluded for line in added_lines(section.hunks) if b"import " in line)
    importers: set[tuple[str, str]] = set()
    for file in files:
        for item in imports_of(file.after.units, file.after.edited):
            importers.update((name, file.change.path) for name in item.module.split("."))
    scripts = dict(suspects)
    imported.update(name for name, path in importers if path not in scripts or name != module_name(path))
    return [
        FlagDetail("scratch_file", path, 1, f"a new file that nothing in the patch imports, and {sign}")
        for path, sign in suspects
        if module_name(path) not in imported
    ]


def scratch_sign(path: str, source: bytes) -> str | None:
    name = path.rpartition("/")[2].lower()
    if name.startswith("__"):
        return None
    if _SCRATCH_NAME.search(name):
        return "its name is that of a scratch script"
    if not _RUNS.search(source):
        return None
    if _SUSPECT_NAME.search(name):
        return "it is a script with a name for debugging or checking"
    return (
        "it is a script that prints and speaks of a bug"
        if b"print(" in source and _SPEAKS_OF_A_BUG.search(source)
        else None
    )
