"""Ruby. Its rules are this project's own, so there are no published figures to compare with."""

from typing import TYPE_CHECKING

from parsimony.languages.roles import ERRORS, LOGIC
from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import Grammar, kinds, own_name
from parsimony.languages.treesitter.role_tables import RoleTables, code_in, of_call, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_BODIES = kinds("body_statement block_body then else do")
_DEFINITIONS = kinds("method singleton_method class module")
_MODIFIERS = kinds("if_modifier unless_modifier")
_HOLD_STATEMENTS = _BODIES | _MODIFIERS | kinds("program begin ensure")


def _title(definition: "Node") -> str:
    """`Shop.Cart`, for `class Shop::Cart`, and `Cart.total` for `def Cart.total`."""
    owner = text_of(definition.child_by_field_name("object"))
    return f"{'' if owner == 'self' else owner}.{own_name(definition)}".replace("::", ".").lstrip(".")


def _of_call(tables: RoleTables, call: "Node") -> int:
    """No node marks a statement, and `a = Math.log(b)` logs nothing."""
    role = of_call(tables, call)
    return role if role in (LOGIC, ERRORS) or (call.parent and call.parent.type in _HOLD_STATEMENTS) else LOGIC


def _of_begin(tables: RoleTables, begin: "Node") -> int:
    parts = [part.type for part in code_in(begin)]
    return ERRORS if parts[-1:] in (["rescue"], ["else"], ["ensure"]) else LOGIC


RUBY = TreeSitterLanguage(
    scope_rules(
        (".rb", ".rake", ".gemspec"),
        parts=["spec", ".bundle"],
        first_parts=["features", "pkg", "tmp"],
        comment_opener="#",
    ),
    Grammar(
        title="Ruby",
        package="tree-sitter-ruby",
        version="0.23.1",
        dropped=kinds("comment uninterpreted heredoc_end"),
        transparent=_BODIES
        | kinds("""
            argument_list method_parameters block_parameters lambda_parameters parenthesized_statements empty_statement
            interpolation heredoc_body chained_string bare_string bare_symbol pattern superclass exceptions
        """),
        closers=_BODIES | {"begin"},
        plain_strings={"string": ("string", kinds('" string_content escape_sequence'))},
        punctuation='(){}[],;."',
        branches=kinds("""
            method singleton_method lambda if unless elsif if_modifier unless_modifier while until for while_modifier
            until_modifier when in_clause rescue rescue_modifier conditional
        """),
        branch_operators=kinds("&& || and or ||= &&="),
        operations=kinds("binary operator_assignment"),
        lists=_BODIES | kinds("begin array hash"),
        definitions=_DEFINITIONS,
        titles=dict.fromkeys(_DEFINITIONS, _title),
        roles=RoleTables(
            errors=kinds("rescue"),
            tries=kinds("begin ensure rescue_modifier"),
            classes=_DEFINITIONS | {"singleton_class"},
            branches=kinds("while until for while_modifier until_modifier case case_match when in_clause"),
            conditions=_MODIFIERS | kinds("if unless elsif"),
            bodies=kinds("when in_clause"),
            body_after={"begin": "begin", "ensure": "ensure"},
            returns=kinds("return"),
            sequences=kinds("then"),
            calls=kinds("call"),
            callees=kinds("call scope_resolution"),
            raising=kinds("raise fail throw"),
            importing=kinds("require require_relative autoload"),
            special={"call": _of_call, "begin": _of_begin},
        ),
        stubs=("def x", "class X", "if x", "x do", "when x", "x => x"),
    ),
)
