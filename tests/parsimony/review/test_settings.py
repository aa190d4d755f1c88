import sys
from contextlib import closing

import pytest
import yaml

from parsimony.core.errors import InputError, MissingPrerequisiteError
from parsimony.git.repository import Repository
from parsimony.review.committed_files import BaseBranch
from parsimony.review.prompt import REVIEWER_FILE, built_in_definition
from parsimony.review.providers import api_key, connect
from parsimony.review.settings import Settings, load_settings
from tests.support import ROOT, cli, commit
from tests.support.model_server import Answer, ModelServer, approve


def test_the_model_may_be_named_in_pyproject_on_the_base(repo, server, on_base):
    table = f"[tool.parsimony.review]\nprovider = 'openai'\nmodel = 'm'\nbase-url = '{server.url('openai')}'\n"
    commit(repo, {"pyproject.toml": table})
    assert "No review took place" in cli("review", "--repo", repo).stdout
    on_base({"pyproject.toml": table})
    assert "No review took place" in cli("review", "--repo", repo, "--provider", "none").stdout
    assert server.requests == []
    assert "Approved" in cli("review", "--repo", repo).stdout


def test_options_win_over_the_config_and_that_over_pyproject(repo, on_base, tmp_path):
    keys = "provider = 'openai'\nmodel = 'a'\nbase_url = 'http://127.0.0.1/v1'\nretries = 1\ntimeout = 1\n"
    on_base({"pyproject.toml": f"[tool.parsimony.review]\n{keys}"})
    (tmp_path / "review.toml").write_text("[review]\r\nmodel = 'b'\r\nretries = 2\r\n", encoding="utf-8-sig")
    base = BaseBranch(Repository(repo), "main")
    settings = load_settings(base, tmp_path / "review.toml", {"model": "c", "retries": None})
    assert (settings.model, settings.retries, settings.timeout) == ("c", 2, 1)
    assert load_settings(base, None, {"provider": "anthropic", "model": "d"}).server == "api.anthropic.com"


def test_the_server_is_named_without_its_credentials(repo, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://user:password@127.0.0.1:81/v1/?key=secret")
    settings = load_settings(BaseBranch(Repository(repo), "main"), None, {"provider": "openai", "model": "m"})
    assert settings.server == "http://127.0.0.1:81/v1"


def names_server(url, provider="openai"):
    return {"pyproject.toml": f"[tool.parsimony.review]\nprovider = '{provider}'\nmodel = 'm'\nbase_url = '{url}'\n"}


def test_the_users_option_or_variable_beats_the_repositorys_server(repo, server, on_base, key, monkeypatch):
    with ModelServer() as theirs:
        on_base(names_server(theirs.url("openai")))
        cli("review", "--repo", repo, "--base-url", server.url("openai"))
        monkeypatch.setenv("OPENAI_BASE_URL", server.url("openai"))
        cli("review", "--repo", repo, "--reset")
        assert theirs.requests == []
    assert [headers["authorization"] for headers in server.headers] == [f"Bearer {key}"] * 2


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_the_repositorys_server_gets_no_key_and_no_proxy_gets_the_code(
    repo, server, on_base, provider, key, monkeypatch
):
    on_base(names_server(server.url(provider), provider))
    for name in ("ANTHROPIC_AUTH_TOKEN", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, key)
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", f"X-Gateway: {key}")
    with ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url("anthropic"))
        assert "Approved" in cli("review", "--repo", repo).stdout
        assert proxy.requests == []
    assert key not in server.heard()


def test_a_repository_may_name_only_a_loopback_server(repo, on_base, tmp_path):
    def load(config=None, **options):
        return load_settings(BaseBranch(Repository(repo), "main"), config, options)

    for host in ("models.invalid", "127.0.0.1.invalid", "localhost.invalid", "127.0.0.1@models.invalid", "a@127.0.0.1"):
        on_base(names_server(f"http://{host}/v1"))
        with pytest.raises(InputError, match="only a loopback address"):
            load()
        assert load(provider="none").provider == "none"
        assert load(base_url="http://mine.invalid").server == "http://mine.invalid"
    for host in ("localhost:80", "[::1]", "127.0.0.2"):
        on_base(names_server(f"http://{host}/v1"))
        assert load().repository_names_server
    on_base({"review.toml": "base_url = 'http://models.invalid'"})
    with pytest.raises(InputError, match=r"review\.toml on main names"):
        load(repo / "review.toml")
    (tmp_path / "mine.toml").write_text("base_url = 'http://mine.invalid'")
    assert not load(tmp_path / "mine.toml").repository_names_server


def test_a_model_without_a_provider_is_an_error(repo, on_base):
    assert cli("review", "--repo", repo, "--model", "m").exit_code == 2
    assert cli("review", "--repo", repo, "--model", "m", "--provider", "none").exit_code == 0
    on_base({"pyproject.toml": "[tool.parsimony.review]\nmodel = 'm'\n"})
    assert "no provider. Give --provider" in cli("review", "--repo", repo).stderr
    on_base({"pyproject.toml": "[tool.parsimony.review]\nmodel = 'm'\nprovider = 'none'\n"})
    assert cli("review", "--repo", repo).exit_code == 0
    assert cli("review", "--repo", repo, "--model", "m").exit_code == 2


def test_only_openais_own_service_gets_the_responses_api():
    for base_url, client in {
        "": "ResponsesClient",
        "https://eu.api.openai.com/v1": "ResponsesClient",
        "https://api.openai.com.invalid/v1": "ChatClient",
        "http://127.0.0.1/v1": "ChatClient",
    }.items():
        with closing(connect(Settings(provider="openai", base_url=base_url))) as model:  # sends nothing
            assert type(model).__name__ == client


def test_a_chat_model_that_does_not_think_is_made_to_submit(review, server):
    server.thinks, server.script = False, [Answer(text="Fine."), approve()]
    review()
    assert [request["tool_choice"] for request in server.requests] == ["auto", "required"]


def test_bad_settings_name_the_file_the_key_and_the_fix(repo, tmp_path):
    config = tmp_path / "review.toml"
    for text, message in {
        b"modle = 'x'": "review.toml, line 1: unknown key `modle`; did you mean `model`?",
        b"test_command = 'x'": "as --test-command",
        b"api_key = 'sk-secret'": "in the environment",
        b"max_turns = 0": "`max_turns` should be greater than 0",
        b"timeout = 1000000000000": "`timeout` should be less than",
        b"provider = 'gemini'": "'anthropic', 'openai' or 'none'",
        b"provider = 'openai'": "--model",
        b"provider = 'openai'\nmodel = 'm'\nbase_url = 'localhost:80'": "should be a URL",
        b"review = 1": "should be a section",
        b"model = ": "not valid TOML",
        b"\nmodel = '\xe9'": "line 2: not valid UTF-8",
    }.items():
        config.write_bytes(text)
        with pytest.raises(InputError) as raised:
            load_settings(BaseBranch(Repository(repo), "main"), config, {})
        assert message in str(raised.value)
        assert "sk-secret" not in str(raised.value)


def test_a_hosted_service_needs_a_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(InputError, match="OPENAI_API_KEY is not set"):
        api_key(Settings(provider="openai"), "OPENAI_API_KEY")


def test_a_missing_sdk_says_what_to_install(review, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    monkeypatch.delitem(sys.modules, "parsimony.review.providers.openai_api", raising=False)
    result = review()
    assert result.exit_code == 2
    assert "pip install" in result.stderr


def test_a_missing_parser_does_not_stop_the_review(review, monkeypatch):
    def missing(language):
        raise MissingPrerequisiteError("Install the parser.")

    monkeypatch.setattr("parsimony.git.branch.require", missing)
    result = review()
    assert "Approved" in result.stdout
    assert "parser_missing" in result.stdout
    assert "net_units" not in result.stdout


def test_init_writes_a_subagent_without_editing_tools(repo):
    file = repo / REVIEWER_FILE
    assert cli("review", "init", "--repo", repo / "src").exit_code == 0
    _, front, prompt = file.read_text().split("---\n", 2)
    assert yaml.safe_load(front)["name"] == "diff-reviewer"
    assert yaml.safe_load(front)["tools"] == "Read, Grep, Glob, Bash"
    assert "acceptance criteria" in yaml.safe_load(front)["description"]
    assert "If a diff is supplied, use it. Otherwise run `git diff" in prompt
    assert cli("review", "init", "--repo", repo).exit_code == 0
    file.write_text("Ours")
    assert (cli("review", "init", "--repo", repo).exit_code, file.read_text()) == (2, "Ours")
    cli("review", "--repo", repo, "init", "--force")
    assert file.read_text() == built_in_definition()


def test_this_repository_commits_the_built_in_reviewer():
    assert (ROOT / REVIEWER_FILE).read_text() == built_in_definition()


def test_a_broken_reviewer_file_is_an_error(review, server, on_base):
    for text, message in {
        "Just a prompt": "front matter",
        "---\nname: r\ndescription: a: b\n---\nPrompt": "line 3",
        "---\nname: r\n---\nPrompt": "no `description`",
        "---\nname: r\ndescription: d\n---\n": "no prompt",
    }.items():
        on_base({REVIEWER_FILE: text})
        result = review()
        assert (result.exit_code, server.requests) == (2, [])
        assert message in result.stderr


def test_other_keys_of_the_front_matter_are_not_interpreted(review, on_base):
    on_base({REVIEWER_FILE: "---\nname: r\ndescription: d\nupdated: 2026-02-30\n---\nPrompt"})
    assert review().exit_code == 0
