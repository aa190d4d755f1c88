"""Go."""

from typing import TYPE_CHECKING

from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import Grammar, kinds, name_field

if TYPE_CHECKING:
    from tree_sitter import Node


def _name_of(definition: "Node") -> "Node | None":
    """The node that names a definition. A `type (...)` group of several types has no one name."""
    if definition.type != "type_declaration":
        return name_field(definition)
    specs = [child for child in definition.named_children if child.type != "comment"]
    return name_field(specs[0]) if len(specs) == 1 else None


GO = TreeSitterLanguage(
    scope_rules((".go",)),
    Grammar(
        title="Go",
        package="tree-sitter-go",
        version="0.25.0",
        dropped=kinds("comment"),
        transparent=kinds("statement_list argument_list parameter_list type_arguments"),
        closers=kinds("block"),
        quoted=kinds("interpreted_string_literal raw_string_literal"),
        punctuation="(){}[],;.\"'`",
        branches=kinds("""
            function_declaration method_declaration if_statement for_statement
            expression_case type_case communication_case
        """),
        lists=kinds("""
            statement_list expression_switch_statement type_switch_statement select_statement literal_value
            field_declaration_list interface_type const_declaration var_spec_list import_spec_list
        """),
        definitions=kinds("function_declaration method_declaration type_declaration"),
        name_of=_name_of,
        stubs=("func x()", "func x", "x = x", "type x struct", "switch", "if x"),
        needs_final_newline=True,
    ),
)
