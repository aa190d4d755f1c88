"""Java. Its rules are this project's own, so there are no published figures to compare with."""

from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import Grammar, kinds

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
        stubs=("class x", "void x()", "void x", "switch (x)", "case x ->", "case x -> x;"),
    ),
)
