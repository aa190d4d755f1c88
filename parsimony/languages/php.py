from parsimony.languages.scope_rules import COMMENT_OPENER, scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage

PHP = TreeSitterLanguage(
    scope_rules(
        (".php", ".phtml"), name_patterns=[r"Test\.[^.]*\Z"], comment_opener=rf"(?:<\?php\s*)?(?:{COMMENT_OPENER}|#)"
    )
)
