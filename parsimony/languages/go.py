from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage

GO = TreeSitterLanguage(scope_rules((".go",)))
