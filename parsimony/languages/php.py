"""PHP."""

from parsimony.languages.scope_rules import COMMENT_OPENER, scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import Grammar, kinds

_BODIES = kinds("declaration_list enum_declaration_list switch_block match_block")
_BLOCKS = kinds("compound_statement colon_block")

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
        lists=_BLOCKS | _BODIES | kinds("case_statement default_statement array_creation_expression"),
        definitions=kinds("""
            function_definition method_declaration class_declaration interface_declaration trait_declaration
            enum_declaration
        """),
        stubs=("class x", "function x()", "function x", "switch (x)", "$x"),
    ),
)
