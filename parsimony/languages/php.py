"""PHP."""

from typing import TYPE_CHECKING

from parsimony.languages.roles import BRANCHING
from parsimony.languages.scope_rules import COMMENT_OPENER, scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import Grammar, kinds
from parsimony.languages.treesitter.role_tables import RoleTables, code_in, of_condition

if TYPE_CHECKING:
    from tree_sitter import Node

_BODIES = kinds("declaration_list enum_declaration_list switch_block match_block")
_BLOCKS = kinds("compound_statement colon_block")
_CASES = kinds("case_statement default_statement")
_ARMS = kinds("match_conditional_expression match_default_expression")


def _of_else_if(tables: RoleTables, clause: "Node") -> int:
    """Its `else` is a later child of the `if`."""
    *_, last = code_in(clause.parent or clause)
    return of_condition(tables, clause) if last == clause else BRANCHING


PHP = TreeSitterLanguage(
    scope_rules(
        (".php", ".phtml"), name_patterns=[r"Test\.[^.]*\Z"], comment_opener=rf"(?:<\?php\s*)?(?:{COMMENT_OPENER}|#)"
    ),
    Grammar(
        title="PHP",
        package="tree-sitter-php",
        version="0.25.1",
        entry_point="language_php",
        dropped=kinds("comment php_tag php_end_tag text text_interpolation"),
        transparent=_BODIES
        | kinds("arguments argument formal_parameters else_clause empty_statement match_condition_list"),
        modifiers=kinds("""
            visibility_modifier static_modifier abstract_modifier final_modifier readonly_modifier var_modifier
            reference_modifier
        """),
        closers=_BLOCKS | _BODIES,
        atomic=kinds("variable_name null"),
        quoted=kinds("string"),
        plain_strings={"encapsed_string": ("string", kinds('" string_content escape_sequence'))},
        punctuation="(){}[],;:\"'`",
        branches=kinds("""
            function_definition method_declaration anonymous_function arrow_function if_statement for_statement
            foreach_statement while_statement do_statement case_statement default_statement else_if_clause catch_clause
            conditional_expression match_conditional_expression match_default_expression
        """),
        branch_operators=kinds("&& || and or ?? ??="),
        operations=kinds("binary_expression augmented_assignment_expression"),
        lists=_BLOCKS | _BODIES | _CASES | {"array_creation_expression"},
        definitions=kinds("""
            function_definition method_declaration class_declaration interface_declaration trait_declaration
            enum_declaration
        """),
        roles=RoleTables(
            imports=kinds("""
                namespace_use_declaration include_expression include_once_expression require_expression
                require_once_expression
            """),
            types=kinds("""
                interface_declaration named_type optional_type union_type intersection_type disjunctive_normal_form_type
            """),
            logging=kinds("echo_statement print_intrinsic"),
            errors=kinds("throw_expression catch_clause"),
            typed=kinds("""
                function_definition method_declaration anonymous_function arrow_function simple_parameter
                variadic_parameter property_promotion_parameter property_declaration const_declaration cast_expression
            """),
            tries=kinds("try_statement finally_clause"),
            classes=kinds("class_declaration trait_declaration enum_declaration"),
            functions=kinds("function_definition method_declaration"),
            branches=_CASES
            | _ARMS
            | kinds("""
                else_clause for_statement foreach_statement while_statement do_statement switch_statement
                match_expression
            """),
            conditions=kinds("if_statement else_if_clause"),
            bodies=kinds("finally_clause"),
            body_after=dict.fromkeys(_CASES, ": ;") | dict.fromkeys(_ARMS, "=>"),
            sequences=_BLOCKS | {"expression_statement"},
            callees=kinds("""
                expression_statement function_call_expression member_call_expression scoped_call_expression
                nullsafe_member_call_expression member_access_expression nullsafe_member_access_expression
                scoped_property_access_expression qualified_name variable_name
            """),
            special={"else_if_clause": _of_else_if},
        ),
        stubs=("class x", "function x()", "function x", "switch (x)", "$x"),
    ),
)
