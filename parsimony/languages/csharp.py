"""C#. Its rules are this project's own, so there are no published figures to compare with."""

from parsimony.languages.preprocessor import without_directives
from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import Grammar, kinds

_BODIES = kinds("declaration_list enum_member_declaration_list accessor_list switch_body")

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
        branches=kinds("""
            method_declaration constructor_declaration destructor_declaration operator_declaration
            conversion_operator_declaration local_function_statement lambda_expression anonymous_method_expression
            if_statement for_statement foreach_statement while_statement do_statement switch_section
            switch_expression_arm catch_clause conditional_expression
        """),
        branch_operators=kinds("&& || ??"),
        lists=_BODIES | kinds("block initializer_expression"),
        definitions=kinds("""
            method_declaration constructor_declaration property_declaration local_function_statement class_declaration
            struct_declaration interface_declaration enum_declaration record_declaration delegate_declaration
        """),
        childless_modifiers_lend_text=True,
        respell=without_directives,
        stubs=("class x", "void x()", "void x", "int x", "x = new x", "switch (x)"),
    ),
)
