"""C++: what it adds to C. Its rules are this project's own, so there are no published figures to compare with."""

import re
from dataclasses import replace
from functools import partial

from parsimony.languages.c import C
from parsimony.languages.macros import without_macros
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import kinds

_C = C.grammar
# Valid code that the grammar refuses, and reads without the part in brackets.
_GAPS = re.compile(
    rb"""
      ((?:\.|->)\s*+operator\s*+(?:\(\)|\[\]|[^\w\s(]++))(?=\s*+\()             # a.operator[](i)
    | (=\s*+\{\s*+\})(?=\s*+[,)])                                               # f(Options o = {})
    | (?:[=(,]|\breturn)\s*+(typename)(?=\s++[\w:]++(?:<[^;(){}]*>[\w:]*+)?[({])  # a = typename T::list()
    | >\s*+(\*\s*+=\s*+(?:nullptr|0))(?=\s*+[,>])                                # template <enable_if_t<A>* = nullptr>
    | "\s++(\w++)(?=\s*+[",)])                                                   # "%" PRIu64 "\n"
    # decltype(a, b)
    | \bdecltype\((?:[^(),<]|<[^;()]*>|\((?:[^()]|\([^()]*+\))*+\))++(,(?:[^()]|\((?:[^()]|\([^()]*+\))*+\))++)\)
    | (?:[;{}]|\A)\s*+((?:extern\s++)?template)(?=\s++\w)                         # template class List<int>;
    | \benum\s*+(:[\w\s:]++)(?=\{)                                               # enum : unsigned {
    | \(\s*+(unsigned|signed|long|short)(?=\([^*])                               # (unsigned(a) << 2)
    | ^[ \t]*+((?:export\s++)?(?:module|import)(?:\s++[\w.:<>"]++)?;|export(?=\s++\w))
    """,
    re.VERBOSE | re.MULTILINE,
)

CPP = TreeSitterLanguage(
    replace(
        C.rules,
        extensions=(
            ".cc",
            ".cpp",
            ".cxx",
            ".c++",
            ".cppm",
            ".ixx",
            ".h",
            ".hh",
            ".hpp",
            ".hxx",
            ".inl",
            ".ipp",
            ".tpp",
        ),
        borrowed_extensions=(".c", *C.rules.borrowed_extensions),
        parts=C.rules.parts | {"single_include"},  # where the headers are joined into one by a script
        name_suffixes=(*C.rules.name_suffixes, ".pb.cc"),
    ),
    replace(
        _C,
        title="C++",
        package="tree-sitter-cpp",
        version="0.23.4",
        transparent=_C.transparent
        | kinds("""
            condition_clause template_argument_list template_parameter_list subscript_argument_list
            field_initializer_list
        """),
        modifiers=_C.modifiers | kinds("virtual_specifier ref_qualifier"),
        atomic=_C.atomic | kinds("raw_string_literal operator_name"),
        branches=_C.branches | kinds("for_range_loop lambda_expression catch_clause"),
        branch_operators=kinds("&& || and or"),
        definitions=_C.definitions | kinds("class_specifier template_declaration alias_declaration"),
        respell=partial(without_macros, cpp_gaps=_GAPS),
        stubs=(*_C.stubs, "namespace x", "template <class x>"),
    ),
)
