"""The tables that map a language's syntax to roles, and the role that they give a node."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from parsimony.languages import roles

if TYPE_CHECKING:
    from tree_sitter import Node

_BODY_FIELDS = ("body", "consequence", "alternative")
_TYPE_FIELDS = ("type", "result", "return_type", "returns")
_LONGEST_CALLEE = 40  # in nodes, from its end


class RoleRule(NamedTuple):
    """What the tables say of one kind of node."""

    role_of: Callable[["Node"], int]
    is_header: bool  # the role stops at its bodies
    body_after: tuple[str, ...]
    is_typed: bool

    def parts(self, node: "Node", role: int) -> tuple[list["Node"], int, list["Node"]]:
        """The children that the tables call bodies, the byte from which all are, and the declared types."""
        bodies, start = [], node.end_byte
        if self.is_header and role != roles.CHECKS:
            bodies = [child for name in _BODY_FIELDS for child in node.children_by_field_name(name)]
            if self.body_after:
                start = next((child.end_byte for child in node.children if child.type in self.body_after), start)
        return bodies, start, list(filter(None, map(node.child_by_field_name, _TYPE_FIELDS))) if self.is_typed else []


@dataclass(frozen=True, eq=False, kw_only=True)
class RoleTables:
    """Kinds of nodes, by the role that they give. A list's inner items may be blanked, so they must decide none."""

    # These give their role to all that they hold.
    imports: frozenset[str] = frozenset()
    types: frozenset[str] = frozenset()
    logging: frozenset[str] = frozenset()
    checks: frozenset[str] = frozenset()
    errors: frozenset[str] = frozenset()
    typed: frozenset[str] = frozenset()  # their field for a type or a result is `types`

    # These give it to their header, and to the units that open and end their bodies.
    interfaces: frozenset[str] = frozenset()  # `types`
    tries: frozenset[str] = frozenset()  # `errors`
    classes: frozenset[str] = frozenset()  # `definitions`
    functions: frozenset[str] = frozenset()  # the same, or `types` if there is no body
    branches: frozenset[str] = frozenset()  # `branching`
    conditions: frozenset[str] = frozenset()  # the same, or all of it `checks` if it has no `else` and only leaves
    # A body is a closer, a field such as `body`, one of these kinds, or what follows a kind's child of such a kind.
    bodies: frozenset[str] = frozenset()
    body_after: Mapping[str, str] = field(default_factory=dict)

    returns: frozenset[str] = frozenset({"return_statement"})
    sequences: frozenset[str]  # they leave if their only statement does
    calls: frozenset[str] = frozenset({"expression_statement"})  # they take their role from what they call
    callees: frozenset[str]  # the names of what is called are the leaves that are reached through these alone
    raising: frozenset[str] = frozenset()  # functions and macros, by name
    importing: frozenset[str] = frozenset()

    # The role of a kind that must be looked into, in place of the one above.
    special: Mapping[str, Callable[["RoleTables", "Node"], int]] = field(default_factory=dict)

    def rule(self, kind: str) -> RoleRule | None:
        wholes = (self.imports, self.types, self.logging, self.checks, self.errors)
        headers = [(roles.TYPES, self.interfaces), (roles.ERRORS, self.tries), (roles.DEFINITIONS, self.classes)]
        headers += [(roles.DEFINITIONS, self.functions), (roles.BRANCHING, self.branches | self.conditions)]
        role = next((role for role, kinds in [*enumerate(wholes), *headers] if kind in kinds), roles.LOGIC)
        varying = [(self.functions, _of_function), (self.conditions, of_condition), (self.calls, of_call)]
        vary = self.special.get(kind) or next((role_of for kinds, role_of in varying if kind in kinds), None)
        if role == roles.LOGIC and not vary and kind not in self.typed:
            return None
        return RoleRule(
            (lambda node: vary(self, node)) if vary else lambda node: role,
            any(kind in kinds for _, kinds in headers),
            tuple(self.body_after.get(kind, "").split()),
            kind in self.typed,
        )


def _of_function(tables: RoleTables, node: "Node") -> int:
    return roles.DEFINITIONS if node.child_by_field_name("body") else roles.TYPES


def of_condition(tables: RoleTables, node: "Node") -> int:
    body = node.child_by_field_name("consequence") or node.child_by_field_name("body")
    is_check = body and not node.child_by_field_name("alternative") and only_leaves(tables, body)
    return roles.CHECKS if is_check else roles.BRANCHING


def only_leaves(tables: RoleTables, body: "Node") -> bool:
    """True if the body is one statement, which returns, raises or throws."""
    while body.type in tables.sequences:
        statements = code_in(body)
        if not (first := next(statements, None)) or next(statements, None):
            return False
        body = first
    return body.type in tables.returns or body.type in tables.errors or of_call(tables, body) == roles.ERRORS


def code_in(node: "Node") -> Iterator["Node"]:
    """The named children, without comments."""
    return (child for child in node.children if child.is_named and not child.is_extra)


def of_call(tables: RoleTables, node: "Node") -> int:
    """The role of a statement that may be only a call."""
    names, stack = [], [node]
    for _ in range(_LONGEST_CALLEE):
        if not stack:
            break
        part = stack.pop()
        if part.type in tables.callees:
            stack += part.children
        elif not part.child_count and not part.is_extra and (part.is_named or part.type == "!"):
            names.append(text_of(part).lstrip("$@"))
    callee = ".".join(reversed(names)).replace(".!", "!")
    if callee in tables.raising:
        return roles.ERRORS
    return roles.IMPORTS if callee in tables.importing else roles.role_of_call(callee)


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode("utf-8", "surrogateescape") if node else ""
