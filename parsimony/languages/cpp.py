"""C++: what it adds to C. Its rules are this project's own, so there are no published figures to compare with."""

import re
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from parsimony.languages.c import C, qualified_name, type_title
from parsimony.languages.macros import without_macros
from parsimony.languages.roles import DEFINITIONS, LOGIC, TYPES
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import kinds, own_name
from parsimony.languages.treesitter.role_tables import RoleTables, code_in, of_call

if TYPE_CHECKING:
    from tree_sitter import Node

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


def _of_statement(tables: RoleTables, statement: "Node") -> int:
    """`cout << a << b` counts as a call of `cout`."""
    part = next(code_in(statement), None)
    while part and part.type == "binary_expression":
        part = part.child_by_field_name("left")
    return of_call(tables, part) if part else LOGIC


def _of_class(tables: RoleTables, specifier: "Node") -> int:
    return DEFINITIONS if specifier.child_by_field_name("body") else TYPES


def _of_member(tables: RoleTables, member: "Node") -> int:
    """One with no value is only a type, as in a C struct. A nested class is a member too."""
    declared = member.child_by_field_name("type")
    has_code = member.child_by_field_name("default_value") or (declared and declared.child_by_field_name("body"))
    return LOGIC if has_code else TYPES


_STRUCTS = kinds("struct_specifier union_specifier")
_ROLES = replace(
    _C.roles,
    imports=kinds("using_declaration namespace_alias_definition"),
    types=_C.roles.types - _STRUCTS
    | kinds("""
        alias_declaration concept_definition requires_clause template_argument_list trailing_return_type
    """),
    checks=kinds("static_assert_declaration"),
    errors=kinds("throw_statement catch_clause"),
    typed=_C.roles.typed | kinds("field_declaration optional_parameter_declaration for_range_loop"),
    interfaces=_STRUCTS | {"template_declaration"},
    tries=kinds("try_statement"),
    classes=_C.roles.classes | {"class_specifier"},
    branches=_C.roles.branches | {"for_range_loop"},
    bodies=kinds("field_initializer_list try_statement"),
    body_after={**_C.roles.body_after, "template_declaration": "template_parameter_list"},
    returns=kinds("return_statement co_return_statement"),
    callees=_C.roles.callees | kinds("qualified_identifier template_function"),
    special={
        **_C.roles.special,
        "expression_statement": _of_statement,
        "class_specifier": _of_class,
        "field_declaration": _of_member,
    },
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
        titles={
            **_C.titles,
            "class_specifier": type_title,
            "function_definition": qualified_name,
            "alias_declaration": own_name,
        },
        roles=_ROLES,
        respell=partial(without_macros, cpp_gaps=_GAPS),
        stubs=(*_C.stubs, "namespace x", "template <class x>"),
    ),
)
