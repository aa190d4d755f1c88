"""Ruby. Its rules are this project's own, so there are no published figures to compare with."""

from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage
from parsimony.languages.treesitter.grammar import Grammar, kinds

_BODIES = kinds("body_statement block_body then else do")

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
        definitions=kinds("method singleton_method class module"),
        stubs=("def x", "class X", "if x", "x do", "when x", "x => x"),
    ),
)
