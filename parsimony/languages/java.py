from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage

JAVA = TreeSitterLanguage(
    scope_rules((".java",), parts=["target", "testfixtures", "androidtest", "jmh"], name_patterns=[r"Tests?\.[^.]*\Z"])
)
