"""Java. Its rules are this project's own, so there are no published figures to compare with."""

from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import Grammar, kinds, own_name
from parsimony.languages.treesitter.role_tables import RoleTables

_BODIES = kinds("class_body interface_body annotation_type_body module_body switch_block")
_BLOCKS = kinds("block constructor_body")

JAVA = TreeSitterLanguage(
    scope_rules(
        (".java",),
        parts=["target", "testfixtures", "androidtest", "jmh"],
        name_patterns=[r"Tests?\.[^.]*\Z"],
        package_root="src/main/java",
    ),
    Grammar(
        title="Java",
        package="tree-sitter-java",
        version="0.23.5",
        dropped=kinds("line_comment block_comment"),
        transparent=_BODIES
        | kinds("""
            enum_body enum_body_declarations argument_list annotation_argument_list formal_parameters
            inferred_parameters type_arguments type_parameters type_list resource_specification
        """),
        modifiers=kinds("modifiers"),
        closers=_BLOCKS | _BODIES | {"enum_body"},
        atomic=kinds("character_literal"),
        quoted=kinds("string_literal"),
        punctuation="(){},;.",  # square brackets tell int[] from int[][]
        branches=kinds("""
            method_declaration constructor_declaration compact_constructor_declaration lambda_expression if_statement
            for_statement enhanced_for_statement while_statement do_statement switch_label catch_clause
            ternary_expression
        """),
        lists=_BLOCKS | _BODIES | kinds("enum_body_declarations array_initializer"),
        definitions=kinds("""
            method_declaration constructor_declaration compact_constructor_declaration class_declaration
            interface_declaration enum_declaration record_declaration annotation_type_declaration
        """),
        titles={"enum_constant": lambda constant: own_name(constant) if constant.child_by_field_name("body") else ""},
        roles=RoleTables(
            imports=kinds("import_declaration"),
            types=kinds("annotation_type_declaration type_arguments type_parameters"),
            checks=kinds("assert_statement"),
            errors=kinds("throw_statement catch_clause"),
            typed=kinds("""
                method_declaration formal_parameter local_variable_declaration field_declaration constant_declaration
                enhanced_for_statement resource cast_expression
            """),
            interfaces=kinds("interface_declaration"),
            tries=kinds("try_statement try_with_resources_statement finally_clause"),
            classes=kinds("class_declaration enum_declaration record_declaration"),
            functions=kinds("method_declaration constructor_declaration compact_constructor_declaration"),
            branches=kinds("""
                for_statement enhanced_for_statement while_statement do_statement switch_expression switch_label
                switch_block_statement_group switch_rule
            """),
            conditions=kinds("if_statement"),
            bodies=kinds("finally_clause"),
            body_after={"switch_block_statement_group": ":", "switch_rule": "->"},
            sequences=kinds("block"),
            callees=kinds("expression_statement method_invocation field_access"),
        ),
        stubs=("class x", "void x()", "void x", "switch (x)", "case x ->", "case x -> x;"),
    ),
)
