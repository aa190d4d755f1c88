"""Go."""

from typing import TYPE_CHECKING

from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import Grammar, kinds, name_field, own_name
from parsimony.languages.treesitter.role_tables import RoleTables, code_in, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_SWITCHES = kinds("expression_switch_statement type_switch_statement select_statement")
_CASES = kinds("expression_case type_case communication_case default_case")


def _name_of(definition: "Node") -> "Node | None":
    """The node that names a definition. A `type (...)` group of several types has no one name."""
    if definition.type != "type_declaration":
        return name_field(definition)
    specs = [child for child in definition.named_children if child.type != "comment"]
    return name_field(specs[0]) if len(specs) == 1 else None


def _method_title(method: "Node") -> str:
    """`Cart.total`, for `func (c *Cart[T]) total()`."""
    part = method.child_by_field_name("receiver")
    while part and part.child_count:
        part = part.child_by_field_name("type") or next(code_in(part), None)
    return f"{text_of(part)}.{own_name(method)}".lstrip(".")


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
        lists=_SWITCHES
        | kinds("""
            statement_list literal_value field_declaration_list interface_type const_declaration var_spec_list
            import_spec_list
        """),
        definitions=kinds("function_declaration method_declaration type_declaration"),
        name_of=_name_of,
        titles={"method_declaration": _method_title, "type_spec": own_name, "type_alias": own_name},
        roles=RoleTables(
            imports=kinds("import_declaration"),
            types=kinds("type_declaration type_parameter_list type_arguments"),
            typed=kinds("""
                function_declaration method_declaration func_literal parameter_declaration var_spec const_spec
                variadic_parameter_declaration type_assertion_expression field_declaration
            """),
            functions=kinds("function_declaration method_declaration"),
            branches=_SWITCHES | _CASES | {"for_statement"},
            conditions=kinds("if_statement"),
            body_after=dict.fromkeys(_SWITCHES, "{") | dict.fromkeys(_CASES, ":"),
            sequences=kinds("block statement_list"),
            callees=kinds("expression_statement call_expression selector_expression"),
            raising=kinds("panic"),
        ),
        stubs=("func x()", "func x", "x = x", "type x struct", "switch", "if x"),
        needs_final_newline=True,
    ),
)
