"""C#. Its rules are this project's own, so there are no published figures to compare with."""

from typing import TYPE_CHECKING

from parsimony.languages.preprocessor import without_directives
from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import Grammar, kinds, own_name
from parsimony.languages.treesitter.role_tables import RoleTables, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_BODIES = kinds("declaration_list enum_member_declaration_list accessor_list switch_body")
_FUNCTIONS = kinds("""
    method_declaration constructor_declaration destructor_declaration operator_declaration
    conversion_operator_declaration local_function_statement
""")
_DEFINITIONS = kinds("""
    method_declaration constructor_declaration property_declaration local_function_statement class_declaration
    struct_declaration interface_declaration enum_declaration record_declaration delegate_declaration
""")
_PROPERTIES = kinds("property_declaration indexer_declaration event_declaration")


def _operator_title(node: "Node") -> str:
    return "operator " + text_of(node.child_by_field_name("operator") or node.child_by_field_name("type"))


C_SHARP = TreeSitterLanguage(
    scope_rules(
        (".cs",),
        parts=["bin", "obj", "samples", "unittests", "integrationtests"],
        part_suffixes=(
            ".test",
            ".tests",
            ".unittests",
            ".integrationtests",
            ".functionaltests",
            ".performancetests",
            ".specs",
            ".benchmarks",
        ),
        name_suffixes=(".g.cs", ".g.i.cs", ".designer.cs"),
        name_patterns=[r"Tests\.[^.]*\Z"],
        notices=["<auto-?generated"],
    ),
    Grammar(
        title="C#",
        package="tree-sitter-c-sharp",
        version="0.25.1",
        dropped=kinds("comment interpolation_start interpolation_brace interpolation_quote"),
        transparent=_BODIES
        | kinds("""
            argument_list bracketed_argument_list type_argument_list type_parameter_list attribute_list
            attribute_argument_list variable_declaration global_statement empty_statement interpolation
        """),
        wrappers=kinds("argument attribute_argument parameter_list bracketed_parameter_list"),
        modifiers=kinds("modifier"),
        closers=_BODIES | {"block"},
        atomic=kinds("character_literal verbatim_string_literal raw_string_literal boolean_literal"),
        quoted=kinds("string_literal"),
        punctuation="(){}[],;.",
        branches=_FUNCTIONS
        | kinds("""
            lambda_expression anonymous_method_expression if_statement for_statement foreach_statement while_statement
            do_statement switch_section switch_expression_arm catch_clause conditional_expression
        """),
        branch_operators=kinds("&& || ??"),
        lists=_BODIES | kinds("block initializer_expression"),
        definitions=_DEFINITIONS,
        titles={
            **dict.fromkeys(_DEFINITIONS | {"event_declaration"}, own_name),  # `namespace A;` is no list
            "indexer_declaration": lambda node: "this[]",
            "destructor_declaration": lambda node: "~" + own_name(node),
            "operator_declaration": _operator_title,
            "conversion_operator_declaration": _operator_title,
        },
        roles=RoleTables(
            imports=kinds("using_directive extern_alias_directive"),
            types=kinds("""
                interface_declaration enum_declaration delegate_declaration type_argument_list type_parameter_list
                type_parameter_constraints_clause
            """),
            errors=kinds("throw_statement throw_expression catch_clause"),
            typed=_FUNCTIONS | _PROPERTIES | kinds("parameter variable_declaration foreach_statement cast_expression"),
            tries=kinds("try_statement finally_clause"),
            classes=_PROPERTIES | kinds("class_declaration struct_declaration record_declaration accessor_declaration"),
            functions=_FUNCTIONS,
            branches=kinds("""
                for_statement foreach_statement while_statement do_statement switch_statement switch_section
                switch_expression switch_expression_arm
            """),
            conditions=kinds("if_statement"),
            bodies=kinds("finally_clause arrow_expression_clause constructor_initializer switch_expression_arm"),
            body_after={"switch_section": ":", "switch_expression_arm": "=>", "property_declaration": "="},
            sequences=kinds("block"),
            callees=kinds("""
                expression_statement await_expression invocation_expression member_access_expression generic_name
                conditional_access_expression member_binding_expression
            """),
        ),
        childless_modifiers_lend_text=True,
        respell=without_directives,
        stubs=("class x", "void x()", "void x", "int x", "x = new x", "switch (x)"),
    ),
)
