from parsimony.languages.scope_rules import scope_rules
from parsimony.languages.treesitter import TreeSitterLanguage

_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
JAVASCRIPT = TreeSitterLanguage(scope_rules(_JAVASCRIPT, borrowed_extensions=_TYPESCRIPT, excludes_new_root_files=True))
TYPESCRIPT = TreeSitterLanguage(
    scope_rules(
        _TYPESCRIPT,
        borrowed_extensions=_JAVASCRIPT,
        parts=["dtslint"],
        name_suffixes=(".tst.ts", ".tst.tsx"),
        excludes_new_root_files=True,
    )
)
