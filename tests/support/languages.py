"""Small programs in each language but Python."""

import re
from typing import NamedTuple

import parsimony
from parsimony.languages import get_language
from parsimony.measuring import prepare
from tests.support.patching import as_bytes, diff
from tests.support.typescript import needs_parser


def _as_ruby(body):
    """Statements that are written with braces and C's comments."""
    body = re.sub(r"/\*(.*?)\*/(?= \+)", "", body.replace("//", "#"))
    body = re.sub(r"/\*(.*?)\*/", r"\n=begin\n\1\n=end", body, flags=re.DOTALL)
    return re.sub(r"\)\s*\{", ") then", body).replace("{", " begin ").replace("}", " end ")


class Dialect(NamedTuple):
    language: str
    path: str
    file: str  # a template for the functions
    function: str  # a template for a name and a body

    def program(self, **bodies):
        """Functions by name. In a body, `$` marks a variable."""
        if self.language == "ruby":
            bodies = {name: _as_ruby(body) for name, body in bodies.items()}
        text = self.file % "\n".join(self.function % item for item in bodies.items())
        return text if self.language == "php" else text.replace("$", "")

    def measure(self, before, after):
        return self.measure_files({self.path: before}, {self.path: after})

    def measure_files(self, before, after):
        """The fast and the whole-file way must agree."""
        needs_parser(self.language)
        patch = b"".join(diff(before.get(path), text, path) for path, text in after.items())
        read_base = {path: as_bytes(text) for path, text in before.items()}.get
        measurement = parsimony.measure(patch, read_base, self.language)
        assert measurement == prepare(patch, self.language).measure(read_base, whole_file=True)
        if measurement.status == "measured":
            for rows in (measurement.roles, measurement.definitions):
                assert sum(row.net_units for row in rows) == measurement.net_units
            assert sum(row.units_added for row in measurement.definitions) == measurement.units_added
        return measurement


DIALECTS = {
    dialect.language: dialect
    for dialect in [
        Dialect("go", "shop/cart.go", "package shop\n%s", "func %s() {\n%s\n}\n"),
        Dialect("php", "shop/cart.php", "<?php\n%s", "function %s() {\n%s\n}\n"),
        Dialect("rust", "shop/cart.rs", "use shop;\n%s", "#[inline]\nfn %s() {\n%s\n}\n"),
        Dialect("java", "shop/Cart.java", "class Cart {\n%s}\n", "void %s() {\n%s\n}\n"),
        Dialect("c", "shop/cart.c", "#include <shop.h>\n%s", "void %s() {\n%s\n}\n"),
        Dialect("c++", "shop/cart.cc", "namespace shop {\n%s}\n", "SHOP_API void %s() {\n%s\n}\n"),
        Dialect("c#", "shop/Cart.cs", "class Cart {\n%s}\n", "void %s() {\n%s\n}\n"),
        Dialect("ruby", "shop/cart.rb", "require 'shop'\n%s", "def %s()\n%s\nend\n"),
        Dialect("javascript", "shop/cart.js", "'use strict';\n%s", "function %s() {\n%s\n}\n"),
        Dialect("typescript", "shop/cart.ts", "import 'shop';\n%s", "export const %s = (): void => {\n%s\n};\n"),
    ]
}


def units(language, source, path=None):
    needs_parser(language)
    parser, path = get_language(language), path or DIALECTS[language].path
    return parser.parse(parser.respell(as_bytes(source), path), path)
