"""Reads the marks that coding agents leave in a commit. A commit without one is unattributed, not human."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from parsimony.git.model_names import is_model, model_name, models_in, same_model

__all__ = ["AgentMark", "Attribution", "MarkPattern", "attribute", "combine", "is_built_in_mark", "same_model"]

OTHER_TOOL = "other"

_GITHUB = r"@users\.noreply\.github\.com"


class _Tool(NamedTuple):
    name: str
    addresses: str  # matched whole: people commit from the same domains
    in_text: str  # only looked for in a trailer that is a mark whatever it says


_TOOLS = (
    _Tool("aider", r"(aider|noreply)@aider\.chat|noreply@aider\.dev", "aider"),
    _Tool("copilot", rf"\d+\+copilot{_GITHUB}|copilot@github\.com", "copilot"),
    _Tool("cursor", r"cursoragent@cursor\.com", "cursor"),
    _Tool("devin", rf"(\d+\+)?devin-ai-integration\[bot\]{_GITHUB}", "devin"),
    _Tool("jules", rf"(\d+\+)?google-labs-jules\[bot\]{_GITHUB}", "jules"),
    _Tool("openhands", r"(openhands|opendevin)@all-hands\.dev", "openhands|opendevin"),
    _Tool("gemini-cli", rf"(\d+\+)?gemini-cli(\[bot\])?{_GITHUB}", "gemini[ -]cli|^gemini$"),
    _Tool(
        "claude-code",
        rf"(noreply|claude)@anthropic\.com|(\d+\+)?claude\[bot\]{_GITHUB}",
        r"claude[ -]?code|^claude(?=$| \(anthropic\))",
    ),
    _Tool("codex", r"(noreply|codex)@openai\.com", r"(?<!\d[ -])codex"),
    _Tool("amp", r"amp@ampcode\.com", "amp|ampcode"),
    _Tool("roo-code", rf"roomote@roocode\.com|(\d+\+)?roomote\[bot\]{_GITHUB}", "roo[ -]?code|roomote"),
    _Tool("factory", rf"(\d+\+)?factory-droid\[bot\]{_GITHUB}", "factory[ -]droid|^(factory|droid)$"),
    _Tool("amazon-q", rf"(\d+\+)?amazon-q-developer\[bot\]{_GITHUB}", "amazon[ -]q"),
)
_TRAILERS = ("co-authored-by", "co-developed-by", "assisted-by", "generated-by", "made-with", "amp-thread-id")
_TRAILER = re.compile(rf"[\s*-]*({'|'.join(_TRAILERS)})\s*:\s*(\S.*)")
# Accepting a reviewer's suggestion leaves these, and the change stays whose it was.
_SUGGESTION = re.compile(r"(?<!\d)175728472\+copilot@|copilot autofix")
_FIRST_NAMES = ("claude", "devin", "jules")
_GENERATED_WITH = re.compile(r"[^\w\"'`>]*(?::robot:\s*)?generated with \[?(claude code|(?:openai )?codex)(?:\]|\W*$)")
_IDENTITY = re.compile(r"(?P<name>[^<]*)<\s*(?P<address>[^<>\s]*)\s*>.*|(?P<bare_name>.*\s)?(?P<bare>[^\s@]+@\S+)")
_NEXT_ENTRY = re.compile(r"(?:[,;]|\s(?:and|&|\+)\s)\s*(?=\w[\w .-]*:)|(?<=[\d\]])\s+(?=[\w-]+:\w)")
_LABELLED = re.compile(r"(?P<label>\w[\w .-]*?)\s*:(?!//)(?P<rest>.*)")
_MODEL_TAG = re.compile(r"([\w./-]+):((?:e|\d+x)?\d+(?:\.\d+)?[bm]\b[\w.-]*|latest\b).*")  # as in gpt-oss:20b
_NO_TOOLS_NAME = ("ai", "llm", "model", "tool", "agent", "assistant")
_MODEL_ID = r"(?=[^\s,;]*\d)(?=[^\s,;]*[-/])[a-z][^\s,;]*"
# Any word that touches the colon is a model. After a space it may be prose, so it must look like an id and stand alone.
_MODEL_LIST = re.compile(rf"(?:\w[^\s,;]*|\s+{_MODEL_ID}(?=$|[,;]|\s\[))(?:[,;]\s*{_MODEL_ID})*")
_MODEL_IN_NAME = re.compile(r"aider \((?P<aider>.+)\)|openhands-(?!(?:agent|bot|ai)$)(?P<openhands>.+)")
_NOBODY = re.compile(r"(none|no|n/a|nobody|nothing|false|not used|no (ai|llm)( used)?|-+)(\s*[(.,;].*|\s[-\u2014].*)?")
_BOT = re.compile(r"(?:\d+\+)?(.+)\[bot\](?:@.*)?|(dependabot|renovate|snyk|github[ -]actions?)(?:[ -]bot|-preview)?")
_LONGEST_MARK = 500  # characters; it bounds the time that a line takes to match


class AgentMark(NamedTuple):
    tool: str | None
    model: str | None


class MarkPattern(NamedTuple):
    """A user's own mark. A group named `model` gives the model, if `model` does not."""

    pattern: re.Pattern[str]
    tool: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class Attribution:
    marks: frozenset[AgentMark] = frozenset()
    bot: str | None = None  # the author, if it is a program such as Dependabot and no agent left a mark

    @property
    def tools(self) -> tuple[str, ...]:
        """`other` is left out beside a tool that has a name, which it most likely means."""
        named = {mark.tool for mark in self.marks if mark.tool}
        return tuple(sorted(named - {OTHER_TOOL} or named))

    @property
    def models(self) -> tuple[str, ...]:
        """`claude-opus` is left out beside `claude-opus-4.6`, which says the same more exactly."""
        named = {mark.model for mark in self.marks if mark.model}
        families = {name for name in named if not re.search(r"\d", name)}
        return tuple(sorted(named - {name for name in families if any(m.startswith(f"{name}-") for m in named)}))


def attribute(
    author_name: str,
    author_email: str,
    message: str,
    patterns: Sequence[MarkPattern] = (),
    ignored: Collection[str] = (),
) -> Attribution:
    """The tools and models that a commit's author and message name. `ignored` switches built-in marks off."""
    name, address = author_name.strip().lower(), author_email.strip().lower()
    marks = set() if address in ignored else set(_identity_marks(name, address))
    if name.endswith("(aider)"):
        marks.add(AgentMark("aider", None))
    for line in message.lower().split("\n"):
        marks.update(_line_marks(line.strip()[:_LONGEST_MARK], ignored))
    marks = {mark for mark in marks if mark.tool not in ignored}
    marks.update(_own_marks(f"Author: {author_name} <{author_email}>\n{message}", patterns))
    bot = None if marks else _BOT.fullmatch(name) or _BOT.fullmatch(address)
    return Attribution(frozenset(marks), (bot[1] or bot[2]) if bot else None)


def is_built_in_mark(text: str) -> bool:
    """True for what `attribute` can ignore: a tool's name, one of its addresses, or a trailer's key, in lower case."""
    return text in (*_TRAILERS, OTHER_TOOL) or any(re.fullmatch(f"{name}|{known}", text) for name, known, _ in _TOOLS)


def names_an_agent(text: str) -> bool:
    """True if the text, in lower case, names a known tool or model."""
    return bool(_tool_in(text) or models_in(text))


def combine(merges: Iterable[Attribution], commits: Sequence[Attribution]) -> Attribution:
    """Several commits as one change. It is a bot's only if bots wrote all of `commits`: merging is not writing."""
    marks = frozenset(mark for each in (*merges, *commits) for mark in each.marks)
    by_bots = commits and not marks and all(commit.bot for commit in commits)
    return Attribution(marks, commits[0].bot if by_bots else None)


def _line_marks(line: str, ignored: Collection[str]) -> list[AgentMark]:
    if signed := _GENERATED_WITH.match(line):
        return [AgentMark(_tool_in(signed[1]), None)]
    trailer = _TRAILER.fullmatch(line)
    if trailer is None or trailer[1] in ignored or _SUGGESTION.search(line):
        return []
    key, value = trailer.groups()
    if key == "made-with":
        return [AgentMark("cursor", None)] if value == "cursor" else []
    if key == "amp-thread-id":
        return [AgentMark("amp", None)]
    identity = _IDENTITY.fullmatch(value)
    name = (identity["name"] or identity["bare_name"] or "").strip() if identity else value
    address = (identity["address"] or identity["bare"] or "") if identity else ""
    if address in ignored:
        return []
    marks = _identity_marks(name, address)
    # People credit each other with these two.
    is_tool = _is_tools_name(name) if address else names_an_agent(name)
    is_person = key == "co-authored-by" or (key == "co-developed-by" and not is_tool)
    return marks if marks or is_person else _declared_marks(name or value)


def _identity_marks(name: str, address: str) -> list[AgentMark]:
    if _SUGGESTION.search(f"{name} {address}"):
        return []
    addresses = (address, f"{name}@users.noreply.github.com") if name.endswith("[bot]") else (address,)
    tool = next((tool.name for tool in _TOOLS for each in addresses if re.fullmatch(tool.addresses, each)), None)
    return _marks(tool, _models_named(name)) if tool or (address and is_model(name)) else []


def _is_tools_name(name: str) -> bool:
    whole = (rf"(?:github |openai |google )?(?:{tool.in_text})(?: ai| agent| cli)?(?: \(.*\))?" for tool in _TOOLS)
    return name not in _FIRST_NAMES and any(re.fullmatch(pattern, name) for pattern in whole)


def _declared_marks(text: str) -> list[AgentMark]:
    """What follows `Assisted-by:` or `Generated-by:`."""
    if _NOBODY.fullmatch(text):
        return []
    return [mark for entry in _NEXT_ENTRY.split(text) for mark in _entry_marks(entry)]


def _entry_marks(text: str) -> list[AgentMark]:
    """`TOOL:MODEL`, or free text, which may have a colon too."""
    if tagged := _MODEL_TAG.fullmatch(text):
        return _marks(None, [model_name(f"{tagged[1]}-{tagged[2]}")])
    label, rest = found.groups() if (found := _LABELLED.fullmatch(text)) else (text, "")
    if label in _NO_TOOLS_NAME and rest.strip():
        return _declared_marks(rest.strip())
    if models := _models_named(label):
        return _marks(_tool_in(label), models + models_in(rest))
    models = _models_after_colon(rest)
    return _marks(_tool_in(label) or (label.replace(" ", "-") if models else OTHER_TOOL), models)


def _models_after_colon(text: str) -> list[str]:
    listed, in_words = _MODEL_LIST.match(text), models_in(text)
    if listed is None or (listed[0].isalpha() and in_words):
        return in_words
    return [*map(model_name, re.split("[,;]", listed[0])), *models_in(text[listed.end() :])]


def _models_named(name: str) -> list[str]:
    slot = _MODEL_IN_NAME.fullmatch(name)
    return [model_name(slot["aider"] or slot["openhands"])] if slot else models_in(name)


def _tool_in(text: str) -> str | None:
    return next((tool.name for tool in _TOOLS if re.search(rf"\b(?:{tool.in_text})\b", text)), None)


def _marks(tool: str | None, models: Sequence[str]) -> list[AgentMark]:
    return [AgentMark(tool, model) for model in models if model] or [AgentMark(tool, None)]


def _own_marks(text: str, patterns: Sequence[MarkPattern]) -> Iterator[AgentMark]:
    for own in patterns:
        for found in own.pattern.finditer(text):
            model = model_name(own.model or found.groupdict().get("model") or "")
            yield AgentMark(own.tool or (None if model else OTHER_TOOL), model or None)
