"""One name for each model, however people, tools and APIs spell it."""

import re

_VERSION = r"\d{1,2}(?:[.-]\d{1,2})?(?![\da-z])"
_CLAUDE_FAMILY = r"(?:opus|sonnet|haiku|fable)"
_NUMBERED = "gpt|gemini|grok|glm|llama|qwen|composer"
_NOT_A_FAMILY = rf"(?!(?:claude|code|cli|agent|desktop|bot|ai|model|version|{_NUMBERED})\b)"
_VARIANTS = r"(?:[ -](?:codex|max|mini|nano|pro|turbo|spark|flash|lite|ultra|coder|chat|reasoner|fast|code|air)\b)*"
_IN_TEXT = re.compile(
    rf"""\b(?:
        (?:claude[\ (-]+)?{_VERSION}[\ -]{_CLAUDE_FAMILY}\b(?![\ -]{_VERSION})
      | (?:claude[\ (-]+)?{_CLAUDE_FAMILY}(?:[\ -]?{_VERSION}|\b)
      | claude[\ (-]+{_NOT_A_FAMILY}[a-z]+[\ -]{_VERSION}
      | (?:{_NUMBERED})[\ -]?\d(?:[.-]\d{{1,2}}(?![\da-z]))?o?\b{_VARIANTS}
      | (?:deepseek|kimi|minimax)[\ -][vrkm]\d(?:\.\d)?\b{_VARIANTS}
      | o[134]\b{_VARIANTS}
    )""",
    re.VERBOSE,
)
# How a model was reached or set up, which does not make it another model.
_DECORATIONS = re.compile(
    r"""[(\[]\s*(?:\d+[mk](?:\ context)?|thinking|preview|minimal|low|medium|x?high)\s*[)\]]
      | \b\d+[mk]\ context\b
      | ^(?:[\w.-]+/)+
      | \b(?:[a-z]+\.)?anthropic\.
      | -v\d+:\d+$ | (?<=-\d)-v1$
      | [-@]20\d\d-?\d\d-?\d\d(?:-v\d+(?::\d+)?$)?
      | -preview(?:-\d\d-\d{2,4})?\b
      | :(?:free|beta|thinking|latest)$
    """,
    re.VERBOSE,
)
_VENDORS = ("anthropic", "openai", "google")
_SETTINGS = ("latest", "thinking", "preview", "xhigh", "high", "low")
# Elsewhere these are sizes, as in `mistral-medium`.
_EFFORTS = ("medium", "minimal")
_TAKES_EFFORT = re.compile(rf"gpt|gemini|claude|o\d|{_CLAUDE_FAMILY}")
_CLAUDE = re.compile(
    rf"claude-(?P<early>[\d.]+)-(?P<late>[a-z]+)|(?:claude-)?(?P<family>{_CLAUDE_FAMILY}(?:-[\d.]+)?)"
    rf"|(?P<bare_version>[\d.]+)-(?P<bare_family>{_CLAUDE_FAMILY})"
)


def model_name(spelling: str) -> str:
    """`Claude Opus 4.6 (1M context)`, `Claude (Opus 4.6)` and `claude-opus-4-6-20260101` are `claude-opus-4.6`."""
    words = re.findall(r"[^\W_]+(?:\.\d+[a-z]*)*", _DECORATIONS.sub(" ", spelling.strip().lower()))
    if len(words) > 1 and (words[0] in _VENDORS or words[0] == words[1] == "claude"):
        del words[0]
    settings = _SETTINGS + _EFFORTS if any(map(_TAKES_EFFORT.match, words)) else _SETTINGS
    while len(words) > 1 and words[-1] in settings:
        del words[-1]
    name = re.sub(rf"\b(gpt|gemini|{_CLAUDE_FAMILY})(?=\d)", r"\1-", "-".join(words))
    name = re.sub(r"(?<![\d.])(\d{1,2})-(\d{1,2})(?![\w.])", r"\1.\2", name)
    name = re.sub(r"(?<=\d)\.0(?![\w.])", "", name)
    if claude := _CLAUDE.fullmatch(name):
        parts = claude.group("family", "late", "early", "bare_family", "bare_version")
        return "-".join(["claude", *filter(None, parts)])
    return name


def models_in(text: str) -> list[str]:
    """The models of well-known families that free text names."""
    return [model_name(found[0]) for found in _IN_TEXT.finditer(text.lower())]


def is_model(name: str) -> bool:
    """True if the whole name is a model of a well-known family, with its version."""
    model = model_name(name) if re.search(r"\d", name) else ""
    return [model] == models_in(name) and not re.match(rf"claude-(?!{_CLAUDE_FAMILY}-\d)", model)


def same_model(first: str, second: str) -> bool:
    """Whether two spellings name one model. A family without its version, `Claude Opus`, is not any one of them."""
    return model_name(first) == model_name(second) != ""
