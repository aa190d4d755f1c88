"""The keys of a team's [budget] and [scope]. docs/measure.md describes each."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt

from parsimony.core.config_files import parse_toml, validate_config
from parsimony.core.scope import Scope

_Globs = Annotated[
    tuple[Annotated[str, Field(min_length=1)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class _BudgetKeys(_Section):
    max_net: StrictInt | None = None
    max_churn: Annotated[StrictInt, Field(ge=0)] | None = None
    max_total: StrictInt | None = None


class _ScopeKeys(_Section):
    include: _Globs = ()
    exclude: _Globs = ()
    only: _Globs = ()
    new_root_files: Literal[True] = True  # a benchmark's keys, which a team cannot turn off
    own_extensions_only: Literal[True] = True


class _Sections(_Section):
    budget: _BudgetKeys | None = None
    scope: _ScopeKeys | None = None


def parse_sections(text: str, file: str, section: str) -> tuple[dict[str, int | None] | None, Scope | None]:
    """Returns the budget's keys and the scope, each None if the file lacks it. Other commands' keys are left alone."""
    values: Any = parse_toml(text, file)
    for key in filter(None, section.split(".")):
        values = values.get(key, {}) if isinstance(values, dict) else {}
    if isinstance(values, dict):
        ours = [*_Sections.model_fields, *_BudgetKeys.model_fields]  # a misspelt or misplaced limit must not pass all
        values = {
            key: _underscored(item) for key, item in values.items() if get_close_matches(key.lower(), ours, 1, 0.75)
        }
    found = validate_config(_Sections, values, file, text, section=section)
    scope = Scope(found.scope.include, found.scope.exclude, only=found.scope.only) if found.scope else None
    return found.budget.model_dump() if found.budget else None, scope


def _underscored(values: object) -> object:
    return {key.replace("-", "_"): item for key, item in values.items()} if isinstance(values, dict) else values
