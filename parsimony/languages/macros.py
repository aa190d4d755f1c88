"""Hides the macros of C and C++ that stand where no name or call can, so that the code around them parses.

They are told by their spelling and their neighbours. What is hidden still counts, token by token.
"""

import re

from parsimony.languages.preprocessor import C_SYNTAX, Preprocessing


def _words(text: str) -> frozenset[bytes]:
    return frozenset(text.encode().split())


_TYPES = _words("void char short int long float double signed unsigned bool auto")
_TAGS = _words("struct class union enum namespace")
_OPENERS = (_TYPES | _TAGS) | _words("""
    static extern inline typedef template typename using explicit constexpr consteval virtual friend decltype
    thread_local static_assert public protected private return if for while do switch case default break continue goto
""")
_QUALIFIERS = _words("const volatile noexcept override final")
_KEYWORDS = (_OPENERS | _QUALIFIERS) | _words("""
    else sizeof new delete throw operator and or not try catch mutable register restrict requires concept co_return
    co_await co_yield alignas typeof
""")
_BOUNDARIES = _words("; { } else")

PARSER_SOURCES = (".y", ".l")  # Bison's and Flex's: they count by tokens, and the C that they generate does not

_MACRO = re.compile(rb"[A-Z][A-Z0-9]+|\w*_[A-Z][A-Z0-9]+|_*[A-Z][A-Z0-9]*_[A-Z0-9_]*|_[_A-Z]\w+|va_arg")
_MACRO_USE = re.compile(rb"\b(?=[A-Za-z_]\w)(?<!\$)(%b)(?![\w\"'$])" % _MACRO.pattern)
_OPENING_CALL = re.compile(  # it starts a statement, and is not plainly all of it
    rb"[;{}e](?:(?<!e)|(?<!\we)lse\b)\s*+([A-Za-z_]\w++)(?=\s*+\((?!(?:[^();]++|\([^();]*+\))*+\);))"
)
_DECLARATION = re.compile(  # a type, and then a name
    rb"\s*+(?:(?:const|volatile)\s++)*+(?:::)?\w++(?:\s*+::\s*+\w++)*+(?:\s*+<[^;{}]{0,400}>(?:::\w++)*+)?"
    rb"[\s*&]*+(?!(?:final|const\s*+[;{])\b)(?:[A-Za-z_]|\(\s*+\*)"
)
_CALL = re.compile(rb"\s*+\w++\s*+\(")
_NO_EXPRESSIONS = re.compile(  # a type, a statement, an operator or nothing, as an argument
    rb";|[-*&<>=!/%%|^]\s*+[,)]|[(,]\s*+,|,\s*+\)|[(,]\s*+(?:%b)\b(?!\s*+\()|[(,]\s*+[{.]"
    % b"|".join(sorted(_OPENERS | {b"const"}))
)
_IN_TEMPLATE_HEAD = re.compile(rb"\btemplate\s*+<[^;{}]*+\Z")
_ENDS_CONSTRUCTOR_HEAD = re.compile(rb"\s*+(?:noexcept\s*+)?(?::(?!:)|=\s*+de(?:fault|lete)\b)")
_FUNCTION_POINTER = re.compile(rb"\(\s*+\*\s*+\w++\s*+\Z")


def without_macros(source: bytes, path: str, *, cpp_gaps: re.Pattern[bytes] | None = None) -> bytes:
    """Respells C, or C++ if given a pattern for the valid code that its grammar refuses. Its group is hidden too."""
    file, is_cpp = Preprocessing(source, C_SYNTAX), cpp_gaps is not None
    if path.lower().endswith(PARSER_SOURCES):
        file.hide(0, len(source))
    code = bytes(file.code)
    names = {use.span(1) for use in _MACRO_USE.finditer(code)}
    names.update((call.start(1) - 1, call.end(1) - 1) for call in _OPENING_CALL.finditer(b";" + code))
    # From the end, so that each of several in a row comes to stand before the code that they mark.
    for start, end in sorted(names, reverse=True):
        if _MACRO.fullmatch(name := code[start:end]):
            if span := _misplaced(file, name, start, end, is_cpp):
                file.hide(*span)
        elif (not is_cpp or b"each" in name.lower()) and _is_name(name) and _heads_a_statement(file, name, end):
            file.hide(start, file.past_arguments(end))
    for gap in cpp_gaps.finditer(code) if cpp_gaps else ():
        file.hide(*gap.span(gap.lastindex or 0))
    return file.text()


def _heads_a_statement(file: Preprocessing, name: bytes, end: int) -> bool:
    """True for `for_each(item, list) {`."""
    after = file.after(file.past_arguments(end))[0]
    return after == b"{" or (b"each" in name and (after == b"if" or _is_name(after)))


def _misplaced(file: Preprocessing, name: bytes, start: int, end: int, is_cpp: bool) -> tuple[int, int] | None:
    """The span of a macro's use that the grammar cannot read: its name, its arguments or both."""
    past = file.past_arguments(end)
    (before, at), (after, beyond) = file.before(start), file.after(past)
    if before in (b".", b"->", b"::"):
        return None
    if before == b"if":  # for `constexpr`
        return start, past if after == b"(" else end
    if is_cpp and before in _BOUNDARIES and after == b":":  # for `private`
        return start, beyond
    if past > end and after == b">" and _IN_TEMPLATE_HEAD.search(file.code, max(start - 400, 0), start):
        return at if before == b"," else start, past
    follows_statement = before in (b";", b"}") or (before == b")" and _MACRO.fullmatch(file.before_arguments(at)[0]))
    if (
        name == b"__attribute__"
        or (after == b"}" and follows_statement)
        or not after
        or (after == b"{" and before in _BOUNDARIES and (b"_" in name or not is_cpp))
        or (past > end and b'"' in (before, after))
        or (past > end and _is_name(after) and (is_cpp or not _CALL.match(file.code, file.next_code(past))))
        or (is_cpp and _marks_constructor(file, start, past))
        or _marks_what_follows(file, start, past)
        or _marks_what_precedes(file, start, past)
    ):
        return start, past
    if past > end and _NO_EXPRESSIONS.search(file.code, end, past) and (before in _BOUNDARIES or after != b"{"):
        return file.after(end)[1], past - 1
    return None


def _marks_constructor(file: Preprocessing, start: int, end: int) -> bool:
    """True for `API Cart() : items() {`, and for `API operator bool()`: neither has a type before it."""
    after, past = file.after(end)
    if after == b"operator":
        return file.after(past)[0][:1].isalpha() and file.after(past)[0] not in (b"new", b"delete")
    if not _is_name(after):
        return False
    return file.before(start)[0] == b"explicit" or bool(
        _ENDS_CONSTRUCTOR_HEAD.match(file.code, file.past_arguments(past))
    )


def _marks_what_follows(file: Preprocessing, start: int, end: int) -> bool:
    """True for `API int f()`, `API Size f()`, `Size API f()` and `class API Cart {`, and not for `SIZE f()`."""
    (before, _), (after, past) = file.before(start), file.after(end)
    if after in _OPENERS or after in (b"~", b"[["):
        return before not in _TAGS or after != b"[["
    if not (_is_name(after) or after in (b"const", b"volatile", b"::")):
        return False
    if before in _TAGS:
        return _is_name(after) and file.after(past)[0] in (b"{", b":", b"<", b"final")
    follows_type = before in _TYPES or before in (b"*", b"&") or (_is_name(before) and not _MACRO.fullmatch(before))
    return after != b"::" and (
        bool(_DECLARATION.match(file.code, file.next_code(end))) or (follows_type and _is_name(after))
    )


def _marks_what_precedes(file: Preprocessing, start: int, end: int) -> bool:
    """True for `void f() NOTHROW;` and `int count UNUSED = 0`, and not for `if (a) STOP;` or `int COUNT = 0`."""
    before, at = file.before(start)
    if file.after(end)[0] not in (b"{", b";", b"=", b":", b",", b")", b"->", *_QUALIFIERS):
        return False
    while before in _QUALIFIERS:
        before, at = file.before(at)
    if before == b")":
        called, at = file.before_arguments(at)
        if called == b")":
            return bool(_FUNCTION_POINTER.search(file.code, max(at - 100, 0), at))
        return called == b"noexcept" or (_is_name(called) and not _MACRO.fullmatch(called))
    earlier = file.before(at)[0]
    is_declared = earlier in _TYPES or earlier in (b"*", b"&") or (_is_name(earlier) and not _MACRO.fullmatch(earlier))
    return _is_name(before) and is_declared


def _is_name(token: bytes) -> bool:
    return (token[:1].isalpha() or token.startswith(b"_")) and token not in _KEYWORDS
