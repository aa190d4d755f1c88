"""Random edits of source files, to check a language's fast path against its whole-file way."""

from parsimony.core.changes import Edit, FileChange, split_lines
from parsimony.core.errors import SourceSyntaxError

# Pairs that change how the untouched text between them is read.
WRAPPERS = [
    *[(b"/*", b"*/"), (b"x = `", b"`;"), (b'x = "', b'";'), (b"{", b"}"), (b"if (x) {", b"}"), (b"x = [", b"];")],
    *[(b"x = ({", b"});"), (b"f(", b");"), (b"m! {", b"}"), (b"#[cfg(test)] mod t {", b"}"), (b"?>", b"<?php")],
    *[(b"async function* w() {", b"}"), (b"class W {", b"}"), (b"$x = <<<T", b"T;"), (b"declare namespace N {", b"}")],
    *[(b"try {", b"} catch (e) {}"), (b"try {} catch (e) {", b"}"), (b"print(", b");"), (b"begin; rescue", b"end")],
]
FRAGMENTS = b"""
    x x; ; , ( ) { } [ ] . = => + * < > else async await yield export static case default: return // #[cfg(test)] @a \\
    (x) [x] `x` /x/ x() 1 "x"
""".split()


def _replacements(lines, rng):
    """One change, as (start, end, new lines)."""
    at = rng.randrange(len(lines))
    line = lines[at]
    column = rng.randrange(len(line))
    later = min(at + rng.randrange(1, 30), len(lines))
    opener, closer = rng.choice(WRAPPERS)
    fragment = rng.choice(FRAGMENTS)
    word = rng.choice(line.split() or [b"x"])
    return rng.choice(
        [
            [(at, at + 1, [])],
            [(at, later, [])],
            [(at, at, [line])],
            [(at, at, lines[at:later])],
            [(at, at, [rng.choice(lines)])],
            [(at, at, [b"// note\n"])],
            [(at, at, [fragment + b"\n"])],
            [(at, at + 1, [line[:column] + fragment + line[column:]])],
            [(at, at + 1, [line.rstrip(b";,\r\n") + b"\n"])],
            [(at, at + 1, [line.replace(word, b"", 1)])],
            [(at, at + 1, [line.replace(word, fragment + b" " + word, 1)])],
            [(at, at + 1, [line.replace(b"a", b"b")])],
            [(at, at, [opener + b"\n"]), (later, later, [closer + b"\n"])],
            [(len(lines), len(lines), lines[at:later])],
        ]
    )


def random_change(path, source, rng):
    before = split_lines(source)
    wanted = [edit for _ in range(rng.choice([1, 1, 2, 3])) for edit in _replacements(before, rng)]
    after, edits, done = [], [], 0
    for start, end, new in sorted(wanted):
        if start >= done:
            after += before[done:start]
            edits.append(Edit(start, end, len(after), len(after) + len(new)))
            after += new
            done = end
    after += before[done:]
    return FileChange(path, path, source, b"".join(after), before, after, tuple(edits))


def units_or_error(read):
    try:
        return read()
    except SourceSyntaxError as error:
        return error.line, error.cause


def both_ways(language, change):
    """The changed file's units or syntax error: by the fast path, and by parsing it whole."""

    def fast_way():
        comparison = language.compare(change)
        return (comparison.parts.whole() if comparison.parts else comparison).after

    fast = units_or_error(fast_way)
    return fast, units_or_error(lambda: language.parse(change.after, change.path)) if change.after else fast
