"""Rust."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from parsimony.languages.roles import BRANCHING, CHECKS, LOGIC
from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import Grammar, kinds, name_field, own_name
from parsimony.languages.treesitter.role_tables import RoleTables, only_leaves
from parsimony.languages.treesitter.walk import UNSEEN

if TYPE_CHECKING:
    from tree_sitter import Node

# The grammar takes every `&raw` for the start of `&raw const` or `&raw mut`.
_BORROWED_RAW = re.compile(rb"&\s*+raw(?![\w\x80-\xff])(?!\s++(?:const|mut)\b)")
_COMMENTS = kinds("line_comment block_comment")
_BODIES = kinds("declaration_list field_declaration_list enum_variant_list match_block")


def _is_test_module(attributes: Sequence["Node"], item: "Node") -> bool:
    return item.type == "mod_item" and any(_bare_text(attribute) == b"#[cfg(test)]" for attribute in attributes)


def _bare_text(node: "Node") -> bytes:
    """The node's text, without comments and spacing."""
    pieces, stack = [], [node]
    while stack:
        node = stack.pop()
        if node.type not in _COMMENTS:
            stack += reversed(node.children)
            pieces.append(b"" if node.child_count else node.text or b"")
    return b"".join(pieces)


def _name_of(definition: "Node") -> "Node | None":
    """The node that names a definition. An `impl` goes by the name of its type."""
    if definition.type != "impl_item":
        return name_field(definition)
    while inner := definition.child_by_field_name("type") or name_field(definition):
        definition = inner
    return definition


def _of_let(tables: RoleTables, let: "Node") -> int:
    otherwise = let.child_by_field_name("alternative")
    return LOGIC if not otherwise else CHECKS if only_leaves(tables, otherwise) else BRANCHING


RUST = TreeSitterLanguage(
    scope_rules((".rs",), parts=["benches", "target"], names=["tests.rs"]),
    Grammar(
        title="Rust",
        package="tree-sitter-rust",
        version="0.24.0",
        dropped=_COMMENTS | {"shebang"},
        transparent=_BODIES
        | kinds("""
            arguments parameters closure_parameters type_arguments type_parameters else_clause token_tree
            ordered_field_declaration_list
        """),
        modifiers=kinds("visibility_modifier function_modifiers mutable_specifier"),
        closers=_BODIES | kinds("block ordered_field_declaration_list"),
        atomic=kinds("string_literal raw_string_literal char_literal integer_literal float_literal boolean_literal"),
        punctuation="(){}[],;.",
        branches=kinds("""
            function_item function_signature_item match_arm closure_expression if_expression for_expression
            while_expression loop_expression try_expression
        """),
        lists=_BODIES | {"block"},
        definitions=kinds("""
            function_item function_signature_item struct_item enum_item union_item trait_item impl_item macro_definition
        """),
        name_of=_name_of,
        attributes=kinds("attribute_item"),
        is_dropped_item=_is_test_module,
        titles={"type_item": own_name},
        roles=RoleTables(
            imports=kinds("use_declaration extern_crate_declaration"),
            types=kinds("""
                struct_item enum_item union_item type_item associated_type function_signature_item type_arguments
                type_parameters where_clause
            """),
            typed=kinds("""
                function_item closure_expression parameter let_declaration const_item static_item type_cast_expression
            """),
            interfaces=kinds("trait_item"),
            classes=kinds("impl_item macro_definition"),
            functions=kinds("function_item"),
            branches=kinds("""
                else_clause for_expression while_expression loop_expression match_expression match_arm let_declaration
            """),
            conditions=kinds("if_expression"),
            bodies=kinds("macro_rule"),
            body_after={"else_clause": "else", "match_arm": "=>"},
            returns=kinds("return_expression"),
            sequences=kinds("block expression_statement"),
            calls=kinds("expression_statement macro_invocation"),
            callees=kinds("expression_statement macro_invocation call_expression field_expression scoped_identifier"),
            raising=kinds("panic! unreachable! unimplemented! todo! bail! anyhow.bail!"),
            special={"let_declaration": _of_let},
        ),
        stubs=("fn x()", "fn x", "impl x", "struct x", "match x", "x =>"),
        respell=lambda source, path: _BORROWED_RAW.sub(rb"\g<0>" + UNSEEN.encode(), source),
        childless_modifiers_lend_text=True,
        token_trees=kinds("token_tree token_repetition"),
    ),
)
