import re

import pytest

from parsimony.git.attribution import MarkPattern, attribute, combine, same_model
from parsimony.git.model_names import model_name

GITHUB = "@users.noreply.github.com"
IDENTITIES = [
    ("Claude", "noreply@anthropic.com", "claude-code", None),
    ("Claude Code", "NoReply@Anthropic.com", "claude-code", None),
    ("Claude Opus 4.6", "noreply@anthropic.com", "claude-code", "claude-opus-4.6"),
    ("Claude Opus 4.7 (1M context)", "noreply@anthropic.com", "claude-code", "claude-opus-4.7"),
    ("Claude (Opus 4.8)", "noreply@anthropic.com", "claude-code", "claude-opus-4.8"),
    ("Claude 3.5 Sonnet", "noreply@anthropic.com", "claude-code", "claude-sonnet-3.5"),
    ("Claude Limerick 7", "noreply@anthropic.com", "claude-code", "claude-limerick-7"),
    ("Claude claude-4.6-opus-high-thinking", "noreply@anthropic.com", "claude-code", "claude-opus-4.6"),
    ("Claude (claude-4-sonnet)", "noreply@anthropic.com", "claude-code", "claude-sonnet-4"),
    ("Claude claude-3-5-sonnet-20241022", "noreply@anthropic.com", "claude-code", "claude-sonnet-3.5"),
    ("Claude (GLM-4.6)", "noreply@anthropic.com", "claude-code", "glm-4.6"),
    ("claude[bot]", f"claude[bot]{GITHUB}", "claude-code", None),
    ("claude[bot]", f"41898282+claude[bot]{GITHUB}", "claude-code", None),
    ("Codex", "noreply@openai.com", "codex", None),
    ("OpenAI GPT 5.5", "codex@openai.com", "codex", "gpt-5.5"),
    ("Codex (gpt-5.1-codex-max)", "codex@openai.com", "codex", "gpt-5.1-codex-max"),
    ("copilot-swe-agent[bot]", f"198982749+Copilot{GITHUB}", "copilot", None),
    ("Copilot", "copilot@github.com", "copilot", None),
    ("Cursor Agent", "cursoragent@cursor.com", "cursor", None),
    ("aider (openai/gpt-5.2)", "aider@aider.chat", "aider", "gpt-5.2"),
    ("aider (openrouter/acme/big-model-70b)", "noreply@aider.chat", "aider", "big-model-70b"),
    ("aider", "noreply@aider.dev", "aider", None),
    ("Devin AI", f"158243242+devin-ai-integration[bot]{GITHUB}", "devin", None),
    ("google-labs-jules[bot]", f"161369871+google-labs-jules[bot]{GITHUB}", "jules", None),
    ("openhands", "openhands@all-hands.dev", "openhands", None),
    ("OpenHands-GPT-5", "opendevin@all-hands.dev", "openhands", "gpt-5"),
    ("gemini-cli", f"gemini-cli{GITHUB}", "gemini-cli", None),
    ("gemini-cli Gemini 2.5 Pro", f"218195315+gemini-cli{GITHUB}", "gemini-cli", "gemini-2.5-pro"),
    ("Claude", "claude@anthropic.com", "claude-code", None),
    ("Amp", "amp@ampcode.com", "amp", None),
    ("Roo Code", "roomote@roocode.com", "roo-code", None),
    ("roomote[bot]", f"219738659+roomote[bot]{GITHUB}", "roo-code", None),
    ("factory-droid[bot]", "droid@example.com", "factory", None),
    ("amazon-q-developer[bot]", f"208079219+amazon-q-developer[bot]{GITHUB}", "amazon-q", None),
    ("Claude Sonnet 4.5", "dev@example.com", None, "claude-sonnet-4.5"),
    ("Claude Opus 4.7 (1M context)", "dev@example.com", None, "claude-opus-4.7"),
    ("OpenAI GPT 5.5", "dev@example.com", None, "gpt-5.5"),
]


def found(attribution):
    return attribution.tools, attribution.models


def of_message(text):
    return attribute("A Person", "person@example.com", f"Subject\n\n{text}\n")


def expected(tool, model):
    return (tool,) if tool else (), (model,) if model else ()


@pytest.mark.parametrize(("name", "address", "tool", "model"), IDENTITIES)
def test_an_agent_as_author_or_co_author(name, address, tool, model):
    assert found(attribute(name, address, "Subject")) == expected(tool, model)
    assert found(of_message(f"Co-authored-by: {name} <{address}>")) == expected(tool, model)
    assert found(of_message(f"    CO-AUTHORED-BY:{name} <{address}>\r".upper())) == expected(tool, model)
    assert attribute(name, address, "Subject").bot is None


@pytest.mark.parametrize(
    ("line", "tool", "model"),
    [
        ("🤖 Generated with [Claude Code](https://claude.com/claude-code)", "claude-code", None),
        ("Generated with Claude Code", "claude-code", None),
        ("Generated with Codex", "codex", None),
        ("Made-with: Cursor", "cursor", None),
        ("Amp-Thread-ID: https://example.com/threads/T-1", "amp", None),
        ("Co-developed-by: Claude claude-opus-4-20250514", None, "claude-opus-4"),
        ("Co-developed-by: GitHub Copilot <ai@example.com>", "copilot", None),
        ("Assisted-by: gpt-oss:20b", None, "gpt-oss-20b"),
        ("Assisted-by: qwen2.5-coder:32b [sparse]", None, "qwen2.5-coder-32b"),
        ("Assisted-by: Goose:gpt-oss:20b", "goose", "gpt-oss-20b"),
        ("Co-authored-by: openhands openhands@all-hands.dev", "openhands", None),
        ("Co-authored-by: OpenHands-GPT-5 openhands@all-hands.dev", "openhands", "gpt-5"),
        ("Assisted-by: Claude:claude-opus-4-6 coccinelle sparse", "claude-code", "claude-opus-4.6"),
        ("Assisted-by: Claude Code:claude-opus-4-6[1m]", "claude-code", "claude-opus-4.6"),
        ("Assisted-by: Claude Code: Opus 4.6", "claude-code", "claude-opus-4.6"),
        ("Assisted-by: Goose:acme-7b [clang-tidy]", "goose", "acme-7b"),
        ("Assisted-by: Claude Sonnet 4.5 <noreply@anthropic.com>", "claude-code", "claude-sonnet-4.5"),
        ("Assisted-by: GitHub Copilot <ai@example.com>", "copilot", None),
        ("Assisted-by: GPT-5 via Cursor", "cursor", "gpt-5"),
        ("Assisted-by: GPT-5.3-Codex", None, "gpt-5.3-codex"),
        ("Assisted-by: a language model", "other", None),
        ("Assisted-by: a tool (https://example.com/tool)", "other", None),
        ("Assisted-by: see https://example.com/tool", "other", None),
        ("Assisted-by: Claude Opus 4.6: tests and docs", None, "claude-opus-4.6"),
        ("Assisted-by: Claude Code: wrote the tests", "claude-code", None),
        ("Assisted-by: Claude Code: utf-8 handling, and the cursor", "claude-code", None),
        ("Assisted-by: GitHub Copilot: code review", "copilot", None),
        ("Assisted-by: AI: yes", "other", None),
        ("Assisted-by: AI: Claude Code", "claude-code", None),
        ("Assisted-by: Claude (Anthropic)", "claude-code", None),
        ("Assisted-by: Goose: acme-7b", "goose", "acme-7b"),
        ("Assisted-by: Goose:devstral", "goose", "devstral"),
        ("Assisted-by: Claude:Opus 4.6", "claude-code", "claude-opus-4.6"),
        ("Assisted-by: Codex:gpt-5.2 sparse, gcc-14", "codex", "gpt-5.2"),
        ("Assisted-by: AI\nCo-authored-by: Opus 4.6 <noreply@anthropic.com>", "claude-code", "claude-opus-4.6"),
        ("Generated-by: Gemini 2.5 Flash", None, "gemini-2.5-flash"),
        ("Generated-by: OpenAI Codex", "codex", None),
        ("Generated-by: Claude Code (claude-opus-4-20250514)", "claude-code", "claude-opus-4"),
    ],
)
def test_marks_in_a_message(line, tool, model):
    assert found(of_message(line)) == expected(tool, model)


def test_aider_marks_the_authors_name():
    assert found(attribute("A Person (aider)", "person@example.com", "Subject")) == (("aider",), ())


@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("Claude Martin", "claude@example.com"),
        ("A Person", "person@anthropic.com"),
        ("A Person", "not-noreply@anthropic.com"),
        ("A Person", "noreply@anthropic.com.example.org"),
        ("A Person", "person+copilot@example.com"),
        ("A Person", f"person+copilot{GITHUB}"),
        ("A Person", f"123+copilot-fan{GITHUB}"),
        ("Devin Smith", f"123+devin{GITHUB}"),
        ("Jules Raider", "jules@openai.com"),
        ("Opus 4 Fan", "someone@cursor.com"),
        ("Claude Dupont 2", "claude@example.com"),
        ("Claude Opus", "claude@example.com"),
        ("Copilot", f"175728472+Copilot{GITHUB}"),
        ("Copilot Autofix powered by AI", f"1234+Copilot{GITHUB}"),
    ],
)
def test_people_who_look_like_agents(name, address):
    assert attribute(name, address, f"Subject\n\nCo-authored-by: {name} <{address}>") == attribute("", "", "")


@pytest.mark.parametrize(
    "line",
    [
        "Support Claude Opus 4.6, and write to noreply@anthropic.com",
        "This was not generated with [Claude Code]",
        'Ignore the "Generated with [Claude Code]" line',
        "Strip Co-authored-by: Claude <noreply@anthropic.com> from messages",
        "Reviewed-by: Copilot <copilot@github.com>",
        "Made-with: love",
        "Co-developed-by: Jane Doe",
        "Co-developed-by: Devin Smith <devin@example.com>",
        "Co-developed-by: Claude <claude@example.com>",
        "Assisted-by: none",
        "Assisted-by: None (manual)",
        "Assisted-by: not used",
        "Assisted-by: AI: no",
        "Assisted-by:",
    ],
)
def test_words_that_are_no_mark(line):
    assert not of_message(line).marks


def test_repeated_marks_are_one_and_several_models_are_kept():
    trailers = [f"Co-authored-by: {name} <noreply@anthropic.com>" for name in ("Claude", "Claude Opus", "Opus 4.6")]
    assert of_message("\n".join(trailers * 2)).models == ("claude-opus-4.6",)
    assert of_message("\n".join([*trailers, "Assisted-by: Codex:gpt-5"])).models == ("claude-opus-4.6", "gpt-5")


@pytest.mark.parametrize(
    ("text", "tools", "second"),
    [
        ("Claude:claude-opus-4-6, Codex:gpt-5.2", ("claude-code", "codex"), "gpt-5.2"),
        ("Claude:claude-opus-4-6 Codex:gpt-5.2", ("claude-code", "codex"), "gpt-5.2"),
        ("Claude:claude-opus-4-6, claude-sonnet-4-5", ("claude-code",), "claude-sonnet-4.5"),
        ("Claude:claude-opus-4-6 and Sonnet 4.5", ("claude-code",), "claude-sonnet-4.5"),
        ("Claude Code: Opus 4.6, Sonnet 4.5", ("claude-code",), "claude-sonnet-4.5"),
        ("Goose:claude-opus-4-6,house-7b", ("goose",), "house-7b"),
    ],
)
def test_two_models_in_one_trailer(text, tools, second):
    assert found(of_message(f"Assisted-by: {text}")) == (tools, ("claude-opus-4.6", second))


def test_bots_are_set_apart_unless_an_agent_left_a_mark():
    bot = attribute("dependabot[bot]", f"49699333+dependabot[bot]{GITHUB}", "Bump")
    assert bot.bot == "dependabot"
    assert attribute("Renovate Bot", "bot@example.com", "Bump").bot == "renovate"
    assert attribute("github-actions[bot]", "actions@example.com", "Fix\n\nMade-with: Cursor").bot is None
    assert attribute("Ada Talbot", "talbot@example.com", "Fix").bot is None
    person = of_message("")
    assert combine([person], [bot, bot]).bot == "dependabot"
    assert combine([bot], [person]).bot is None
    assert combine([person], [bot, person]).bot is None


@pytest.mark.parametrize("ignored", ["codex", "codex@openai.com", "co-authored-by"])
def test_a_built_in_mark_can_be_switched_off(ignored):
    message = "Fix\n\nCo-authored-by: GPT 5.5 <codex@openai.com>\nMade-with: Cursor"
    assert found(attribute("A", "a@example.com", message, ignored=[ignored])) == expected("cursor", None)


def test_own_patterns_see_the_author_and_the_message():
    patterns = [
        MarkPattern(re.compile(r"^Agent-Model: (?P<model>.+)", re.MULTILINE), "house"),
        MarkPattern(re.compile(r"^Author: .*<robot@example\.com>"), model="GPT 5"),
    ]
    assert found(attribute("A", "a@example.com", "Fix\nAgent-Model: Opus 4.6", patterns)) == expected(
        "house", "claude-opus-4.6"
    )
    assert found(attribute("A", "robot@example.com", "Fix", patterns)) == expected(None, "gpt-5")


@pytest.mark.parametrize(
    "spellings",
    [
        (
            "claude-opus-4.6",
            "Claude Opus 4.6 (1M context)",
            "Claude (Opus 4.6)",
            "opus-4.6",
            "claude-opus-4-6-20260101",
            "claude-opus-4-6[1m]",
            "claude-opus-4-6@20260101",
            "anthropic/claude-opus-4.6",
            "us.anthropic.claude-opus-4-6-20260101-v1:0",
            "global.anthropic.claude-opus-4-6-v1",
            "claude-4.6-opus-high-thinking",
            "claude-4.6-opus-medium-thinking",
            "Claude claude-opus-4-6",
        ),
        ("claude-opus-4", "claude-opus-4-0", "claude-opus-4-20250514", "Claude 4 Opus"),
        ("claude-sonnet-3.5", "claude-3-5-sonnet-latest", "Claude 3.5 Sonnet"),
        ("gpt-5.2", "OpenAI GPT 5.2", "openai/gpt-5.2", "gpt-5.2-2025-12-11", "GPT5.2", "gpt-5.2-medium"),
        ("mistral-medium", "mistral-medium-latest"),
        ("gpt-4o", "GPT-4o", "gpt-4o-2024-08-06"),
        ("gemini-2.5-pro", "gemini/gemini-2.5-pro-preview-05-06", "Gemini 2.5 Pro"),
        ("llama-3-70b", "Llama 3 70B"),
    ],
)
def test_spellings_of_one_model(spellings):
    assert {model_name(spelling) for spelling in spellings} == {spellings[0]}
    assert same_model(spellings[0], spellings[-1])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("claude-opus-4-6", "claude-opus-4-7"),
        ("claude-opus-4-20250514", "claude-opus-4-1-20250805"),
        ("Claude Opus 4.6", "Claude Sonnet 4.6"),
        ("Claude", "Claude Opus 4.6"),
        ("gpt-5", "gpt-5-mini"),
        ("deepseek-v3", "deepseek-v2"),
        ("", ""),
    ],
)
def test_different_models(first, second):
    assert not same_model(first, second)
