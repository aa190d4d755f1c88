"""Where each ecosystem keeps what is not its product's own code, and which languages have no unit rules."""

import re
from collections.abc import Iterator
from functools import cache

from parsimony.core.exclusion import matches

# A folder that holds one of these is the root of a project, as the repository's root is.
MANIFESTS = (
    *("package.json", "deno.json", "pyproject.toml", "setup.cfg", "go.mod", "Cargo.toml", "composer.json", "pom.xml"),
    *("build.gradle", "build.gradle.kts", "build.sbt", "Gemfile", ".gemspec", ".csproj", ".sln", ".slnx"),
    *("pubspec.yaml", "Package.swift", "mix.exs"),
)

# Globs as in .gitignore, by reason. One with a leading slash holds only at a project's root: `app/docs/` is a feature.
_EVERYWHERE = {
    "vendored": """
        node_modules/ bower_components/ .yarn/ .venv/ site-packages/ _vendor/ _vendored/ vendored/
        /vendor/ /third_party/ /third-party/ /thirdparty/ /3rdparty/ /venv/
    """,
    "generated": "__generated__/ /generated/ /src/generated/ *.generated.*",
    "test": """
        /test/ /tests/ /e2e/ /fixtures/ /test_data/ testdata/ **/spec/fixtures/ __tests__/ __mocks__/ __fixtures__/
    """,
    "benchmark": "/benchmarks/ /benchmark/ /bench/",
    "documentation": "/doc/ /docs/ /documentation/ /examples/ /samples/",
    "tooling": "/.github/",
}
_PYTHON = {
    "generated": "*_pb2.py *_pb2_grpc.py",
    "test": "tests/ /testing/ test_*.py *_test.py tests.py conftest.py /test.py",
    "migration": "**/migrations/[0-9]*.py **/migrations/versions/ **/alembic/versions/",
    "built": "/build/ /dist/ /.tox/",
    "tooling": "/setup.py",
}
_JAVASCRIPT = {
    "vendored": """
        .pnp.cjs .pnp.js .pnp.loader.mjs /flow-typed/ jquery.js jquery-[0-9]*.js jquery-ui*.js /packages/*.[0-9].*/
        **/static/**/vendor/ **/assets/**/vendor/ **/public/**/vendor/ **/wwwroot/lib/
    """,
    "minified": "*.min.*js *-min.js",
    "test": """
        *.test.* *.spec.* *.test-d.* *.e2e.* *.e2e-spec.* *.cy.* *.tst.* __snapshots__/
        /spec/ /cypress/ /dtslint/ /src/test/ /src/tests/ /test.*
    """,
    "benchmark": "*.bench.* *.benchmark.* __benchmarks__/",
    "documentation": "*.stories.* /example/ /sample/",
    "declarations": "*.d.ts *.d.mts *.d.cts",
    "migration": "**/migrations/[0-9]*",
    "built": "/build/ /dist/ /coverage/ .next/ .nuxt/ .svelte-kit/",
}
_JVM = {
    "test": "**/src/test/ /src/*test/ /src/testfixtures/ /src/it/",
    "benchmark": "/src/jmh/",
    "built": "/build/ /target/",
    "tooling": "/.mvn/",
}
_C = {
    "vendored": "/deps/ /external/ /extern/ /subprojects/ /src/third_party/",
    "generated": "*.pb.h *.pb.cc *.pb-c.* *.tab.c *.tab.h *.yy.c",
    "test": "tests/ /unittest/ /unittests/ /testsuite/ /fuzz/ /src/test/ test_*.* *_test.* *_unittest.*",
    "documentation": "/example/",
    "built": "/build/ cmakefiles/",
}
_BY_LANGUAGE = {
    "python": _PYTHON,
    **dict.fromkeys(("typescript", "vue", "svelte"), _JAVASCRIPT),
    # A bundler's output is often shipped deep inside a package of another language.
    **dict.fromkeys(("javascript", "css", "html"), _JAVASCRIPT | {"built": f"dist/ {_JAVASCRIPT['built']}"}),
    **dict.fromkeys(("java", "kotlin", "scala", "groovy"), _JVM),
    **dict.fromkeys(("c", "c++"), _C),
    "go": {"generated": "*.pb.go zz_generated*", "test": "*_test.go", "documentation": "_examples/ /example/"},
    "rust": {"test": "tests/ tests.rs /fuzz/", "benchmark": "/benches/", "built": "/target/"},
    "php": {"test": "tests/", "migration": "/migrations/ /database/migrations/", "built": "/build/ /dist/"},
    "ruby": {
        "vendored": "/.bundle/",
        "generated": "/db/schema.rb *_pb.rb",
        "test": "spec/ /features/ *_spec.rb",
        "migration": "/db/migrate/",
        "built": "/pkg/",
    },
    "c#": {
        "generated": "*.designer.cs *.g.cs *.g.i.cs",
        "test": "*.test/ *.tests/ *.tests.*/ *unittests/ *integrationtests/ *functionaltests/ *.specs/",
        "documentation": "/sample/",
        "benchmark": "*.benchmarks/ *performancetests/",
        "migration": "**/migrations/[0-9]*",
        "built": "/bin/ /obj/ **/obj/debug/ **/obj/release/",
    },
}

_WITHOUT_RULES = """
    ada:adb,ads assembly:asm,s astro:astro batch:bat,cmd clojure:clj,cljc,cljs cobol:cbl,cob coffeescript:coffee
    crystal:cr css:css,less,sass,scss cuda:cu,cuh cython:pxd,pyx d:d dart:dart elixir:ex,exs elm:elm erlang:erl,hrl
    f#:fs,fsi,fsx fortran:f,f90,f95 gdscript:gd gleam:gleam graphql:gql,graphql groovy:gradle,groovy haskell:hs
    haxe:hx html:htm,html julia:jl jupyter:ipynb kotlin:kt,kts lisp:el,lisp,rkt,scm lua:lua mojo:mojo nim:nim nix:nix
    objective-c:m,mm ocaml:ml,mli pascal:pas perl:pl,pm powershell:ps1,psm1 protobuf:proto python-stub:pyi r:r
    razor:cshtml,razor rescript:res scala:sc,scala shader:glsl,hlsl,metal,wgsl shell:bash,fish,sh,zsh solidity:sol
    sql:sql starlark:bzl svelte:svelte swift:swift tcl:tcl template:ejs,erb,haml,hbs,j2,jinja,jsp,twig
    terraform:hcl,tf verilog:sv,v vhdl:vhd,vhdl vim:vim visual-basic:vb vue:vue yacc:l,y zig:zig
"""
LANGUAGES_WITHOUT_RULES = {
    f".{extension}": name
    for name, _, extensions in (entry.partition(":") for entry in _WITHOUT_RULES.split())
    for extension in extensions.split(",")
}
# The extensions, or whole names, of prose, data and media. Any other file may be code.
_NO_CODE = """
    md markdown rst txt adoc tex rtf pdf doc docx xls xlsx ppt pptx po pot mo 1 log patch diff
    license licence copying notice authors contributors codeowners readme changelog changes news version
    json jsonc json5 jsonl ndjson yaml yml toml ini cfg conf properties env xml plist resx csv tsv lock lockb sum mod
    csproj sln props snap golden map typed pem crt key dat bin db sqlite parquet npy npz pkl
    png jpg jpeg gif svg ico icns webp avif bmp tiff mp3 mp4 wav ogg webm mov ttf otf woff woff2 eot
    zip gz tgz bz2 xz zst tar jar whl exe dll so dylib a o class pyc wasm
"""
NO_CODE = frozenset(_NO_CODE.split())


def conventional_reasons(path: str, language: str) -> Iterator[str]:
    """Yields each reason why a path, from its project's root, does not count."""
    lowered = path.lower()
    for reason, globs in _conventions(language).items():
        # Most paths hold no glob's text, and matching is slow to load.
        if any(text in lowered for text in _longest_texts(globs)) and matches(globs, path):
            yield reason


@cache
def _longest_texts(globs: tuple[str, ...]) -> list[str]:
    return [max(re.split(r"\[.*?\]|[*?/]", glob.lower()), key=len) for glob in globs]


@cache
def _conventions(language: str) -> dict[str, tuple[str, ...]]:
    """The globs that exclude a language's files, by reason."""
    own = _BY_LANGUAGE.get(language, {})
    return {
        reason: tuple(f"{_EVERYWHERE.get(reason, '')} {own.get(reason, '')}".split()) for reason in _EVERYWHERE | own
    }
