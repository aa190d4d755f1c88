"""The three protocols against a scripted server: tool calls, retries, and every kind of bad answer."""

import json
import re
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection

import pytest

from tests.support.model_server import Answer, Http, approve, call, finding, report

pytestmark = pytest.mark.parametrize("provider", ["anthropic", "openai", "responses"])


def submit(**arguments):
    return call("submit_review", **arguments)


def test_tool_calls_lead_to_a_finding(review, server, key):
    server.script = [
        Answer([("list_files", {}), ("read_file", {"path": "src/app.py", "revision": "base"})]),
        call("search", pattern=r"len\("),
        report(finding()),
    ]
    result = review("--format", "json")
    summary, found, size = json.loads(result.stdout)
    assert result.exit_code == 1
    assert server.tool_results() == [
        "src/",
        "   1 def mean(values):\n   2     return 0",
        "src/app.py:2:     return sum(values) / len(values)",
    ]
    assert [summary[name] for name in ("verdict", "turns", "input_tokens", "output_tokens")] == [
        "findings",
        3,
        6000,
        150,
    ]
    assert found == {"section": "finding", **finding(), "revision": "head", "verified": True}
    assert size["net_units"] > 0
    assert f'"net_units": {size["net_units"]}' in server.opening()
    assert "   2 +    return sum(values) / len(values)" in server.opening()
    assert key in server.headers[0].get("x-api-key", server.headers[0].get("authorization"))


def test_reasoning_goes_back_with_its_tool_call_and_no_tool_is_forced_on_it(review, server):
    server.script = [call("list_files"), Answer(text="Nearly done."), approve()]
    assert review().exit_code == 0
    assert re.search(r"signed|sealed|reasoning_content", json.dumps(server.requests[-1]))


def test_the_answers_cap_leaves_room_for_thinking(review, server):
    server.script = [replace(approve(), thinking=20_000)]
    assert "Raise --max-answer-tokens" in review("--max-answer-tokens", 8192).stderr
    assert review().exit_code == 0


def test_the_server_refuses_what_the_services_refuse(review, server, provider):
    server.script = [call("list_files"), approve()]
    review()
    sound, turns = json.dumps(server.requests[1]), "input" if provider == "responses" else "messages"
    damage = {
        "anthropic": [('"signed"', '"other"'), ('"max_tokens"', '"tool_choice": {"type": "any"}, "max_tokens"')],
        "openai": [('"reasoning_content"', '"dropped"'), ('"auto"', '"required"'), ('"judge-1"', '"gpt-newest"')],
        "responses": [(', "encrypted_content": "sealed"', ""), ('"strict": false', '"strict": true')],
    }
    bodies = [sound.replace(*change) for change in damage[provider]]
    bodies.append(
        json.dumps(json.loads(sound) | {turns: [*json.loads(sound)[turns][:-1], {"role": "user", "content": "?"}]})
    )
    for body in bodies:
        with closing(HTTPConnection(*server.server_address)) as connection:
            connection.request("POST", server.paths[0], body.encode())
            assert connection.getresponse().status == 400
    assert len(set(server.refusals)) == len(bodies)
    server.refusals.clear()


def test_a_model_that_does_not_reason_is_not_asked_for_its_reasoning(review, server, provider):
    server.script = [
        Http(400, '{"error": {"message": "Not supported with this model.", "param": "include"}}'),
        approve(),
    ]
    assert review().exit_code == (provider != "responses")
    assert not server.requests[-1].get("include")


def test_passing_faults_are_retried(review, server):
    server.script = [Http(429), Http(500), Http(529), approve()]
    result = review()
    assert (result.exit_code, len(server.requests)) == (0, 4)
    assert "Approved (round 1 of 2)." in result.stdout
    assert "Checked: empty input" in result.stdout


BAD_VERDICTS = {  # one function checks these for every protocol
    "no arguments": (submit(), "verdict: Field required"),
    "unknown verdict": (submit(verdict="lgtm", checked=["all"]), "malformed"),
    "nothing checked": (submit(verdict="approve", checked=[]), "must list what was checked"),
    "blank check": (submit(verdict="approve", checked=[" "]), "malformed"),
    "no findings": (submit(verdict="findings", findings=[], checked=["all"]), "there are none"),
    "approved blocker": (submit(verdict="approve", findings=[finding()], checked=["all"]), "cannot have a blocker"),
    "misspelt key": (submit(verdict="approve", issues=[finding()], checked=["all"]), "issues"),
    "unknown severity": (report(finding(severity="major")), "findings.0.severity"),
    "no trigger": (report(finding(trigger="")), "findings.0.trigger"),
}
BAD_ANSWERS = {
    "prose": (Answer(text="Looks good to me. I approve."), "did not call submit_review"),
    "nothing": (Answer(), "did not call submit_review"),
    "broken JSON": (Answer([("submit_review", '{"verdict": "approve", "che')]), "malformed"),
    "two verdicts": (Answer(approve().calls + report(finding()).calls), "only call"),
    "cut off": (replace(approve(), stop=("max_tokens", "length")), "--max-answer-tokens"),
    "refused": (replace(approve(), stop=("refusal", "content_filter")), "did not finish"),
    "no stop reason": (replace(approve(), stop=(None, None)), "no valid"),
    "endless reading": (call("list_files"), "3 turns (--max-turns)"),
    "web page": (Http(200, "<html>Sign in</html>", {"Content-Type": "text/html"}), "no valid"),
    "empty object": (Http(200, "{}"), "no valid"),
    "no choices": (Http(200, '{"choices": [], "content": null}'), "no valid"),
    "short body": (Http(200, '{"content": [', {"Content-Length": 999}), "connection"),
    "dropped": (Http(None), "connection"),
    "redirect": (Http(307, headers={"Location": "/elsewhere"}), "HTTP 307"),
    "too long": (Http(400, '{"error": "context exceeded"}'), "--part-size"),
    "overloaded": (Http(503), "HTTP 503"),
}


def test_a_bad_answer_is_an_error_and_uses_no_round(review, server, repo, provider):
    for kind, (answer, message) in (BAD_ANSWERS | (BAD_VERDICTS if provider == "openai" else {})).items():
        server.script = [answer]
        result = review("--max-turns", 3, "--retries", 0, "--fail-on", "never")
        assert (result.exit_code, result.stdout) == (1, ""), kind
        assert message in result.stderr, kind
    assert not list((repo / ".git/parsimony").rglob("*.json"))
    server.script = [approve()]
    assert "Approved (round 1 of 2)." in review().stdout


def test_a_silent_server_times_out(review, server):
    server.script = [Http(None, hangs=True)]
    result = review("--timeout", 1, "--retries", 0)
    assert result.exit_code == 1
    assert "Raise --timeout" in result.stderr


def test_the_form_of_an_answer_may_be_corrected_once(review, server):
    server.script = [Answer(text="Line 2 divides by zero."), report(finding())]
    assert "1 blocker" in review().stdout
    server.script = [report(finding(line="two")), report(finding())]
    assert "1 blocker" in review("--reset").stdout


NIT = finding(severity="nit", problem="Rounds oddly")
AS_TEXT = json.dumps({"verdict": "findings", "findings": [finding(problem='Breaks on "{"'), NIT]})
UNUSABLE = {
    "a malformed sibling": report(finding(), NIT | {"severity": "minor"}),
    "message text": Answer(text=f"<tool_call>{AS_TEXT}"),
    "text that breaks off": Answer(text=AS_TEXT[:-20]),
    "text beside a call": Answer([("list_files", {})], text=AS_TEXT),
    "another tool's name": Answer([("submit_findings", json.loads(AS_TEXT))]),
}


def test_malformed_findings_do_not_turn_into_an_approval(review, server):
    for kind, answer in (UNUSABLE | {"alone": report(finding(severity="critical"))}).items():
        server.script = [answer, approve()]
        result = review()
        assert (result.exit_code, result.stdout) == (1, ""), kind


def test_a_sound_finding_survives_the_correction_of_another(review, server):
    for kind, answer in (UNUSABLE | {"moved to the same line": report(finding(), NIT | {"line": 3})}).items():
        server.script = [answer, report(NIT)]
        result = review("--reset")
        assert "Findings: 1 blocker, 1 nit " in result.stdout, kind
        assert "withdrew" not in result.stdout, kind


def test_a_malformed_finding_cannot_be_left_out(review, server):
    server.script = [report(finding(severity="critical"), NIT), report(NIT)]
    result = review()
    assert (result.exit_code, result.stdout) == (1, "")


def test_talk_of_severity_is_not_a_finding(review, server):
    server.script = [Answer([("search", {"pattern": "severity"})], text='It logs {"severity": 3}.'), approve()]
    assert "Approved" in review().stdout


def test_a_base_urls_query_is_kept(review, server, provider):
    assert review("--base-url", f"{server.url(provider)}?a=1").exit_code == 0
    assert server.paths[0].endswith(("/v1/messages?a=1", "/v1/chat/completions?a=1", "/v1/responses?a=1"))


def test_a_missing_location_is_sent_back_once_then_marked(review, server):
    server.script = [report(finding(line=99), finding(file="nowhere.py"))]
    result = review()
    assert (result.exit_code, len(server.requests)) == (1, 2)
    assert "do not exist: src/app.py:99, nowhere.py:2" in server.tool_results()[0]
    assert "src/app.py:99 (unverified)" in result.stdout


def test_a_corrected_location_keeps_the_other_findings(review, server):
    server.script = [report(finding(line=1), finding(line=3)), report(finding(line=2))]
    rows = json.loads(review("--format", "json").stdout)
    assert [(row["line"], row["verified"]) for row in rows if row["section"] == "finding"] == [(1, True), (2, True)]


def test_a_withdrawn_finding_is_mentioned(review, server):
    server.script = [report(finding(line=0)), approve()]
    assert "withdrew 1 of its findings" in review().stdout


@pytest.mark.parametrize("tokens", [(2500, 50), None])
def test_tokens_are_capped_even_if_the_server_reports_none(review, server, tokens):
    server.script = [replace(call("list_files"), tokens=tokens)]
    result = review("--max-tokens", 6000)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "cap of 6,000 tokens" in result.stderr
    assert 1 < len(server.requests) < 5
    assert all(request.get("max_tokens", request.get("max_output_tokens")) < 6000 for request in server.requests)
    assert "Call submit_review now" in server.heard()


def test_unreported_tokens_are_unknown_not_zero(review, server):
    server.script = [replace(approve(), tokens=None)]
    assert json.loads(review("--format", "json").stdout)[0]["input_tokens"] is None


def test_a_server_that_cuts_the_request_is_noticed(review, server):
    server.script = [replace(approve(), tokens=(128, 50))]
    assert "may have cut the diff" in review().stdout


def test_the_key_reaches_neither_output_nor_disk(review, server, repo, key):
    server.script = [Http(401, f'{{"error": "wrong key {key}"}}'), report(finding(problem=f"I saw {key}"))]
    refused, answered = review(), review()
    assert "wrong key [withheld]" in refused.stderr
    assert "I saw [withheld]" in answered.stdout
    assert key not in refused.output + answered.output
    assert not any(key.encode() in file.read_bytes() for file in repo.rglob("*") if file.is_file())


def test_a_local_server_needs_no_key(review, provider, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY" if provider == "anthropic" else "OPENAI_API_KEY")
    assert review().exit_code == 0
