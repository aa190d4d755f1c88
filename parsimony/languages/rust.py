from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage

RUST = TreeSitterLanguage(scope_rules((".rs",), parts=["benches", "target"], names=["tests.rs"]))
