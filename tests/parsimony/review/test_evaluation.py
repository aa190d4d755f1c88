import json
import runpy

import pytest
from click.testing import CliRunner

from parsimony.review.findings import Finding
from tests.support import ROOT
from tests.support.model_server import Http, approve, finding, report

SCRIPT = runpy.run_path(str(ROOT / "scripts/evaluate_review.py"))
CASES = SCRIPT["load_cases"]()


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_each_planted_bug_is_real_and_absent_from_the_clean_branch(case):
    assert case.head.count(case.right) == 1
    exec(case.code(planted=False) + case.proof, {})
    with pytest.raises(AssertionError):
        exec(case.code(planted=True) + case.proof, {})


def test_there_are_at_least_ten_of_each():
    assert len(CASES) >= 10


def test_a_removed_check_is_found_on_either_side():
    def score(line, revision):
        return CASES["lost_check"].score(
            True, [Finding(**finding(file="notes.py", line=line, revision=revision), verified=True)]
        )

    assert {score(10, "base"), score(11, "base"), score(11, "head"), score(13, "head")} == {"found"}
    assert {score(3, "base"), score(3, "head")} == {"missed"}


def test_scoring(server):
    server.script = [
        *(report(finding(file="paging.py", line=10)), report(finding(file="paging.py", severity="nit"))),
        *(report(finding(file="quota.py", line=1)), report(finding(file="quota.py"))),
        *(Http(400), approve()),
    ]
    model = ["--provider", "openai", "--model", "m", "--base-url", server.url("openai")]
    cases = ["--case", "page_boundary", "--case", "zero_is_missing", "--case", "sql_text"]
    result = CliRunner().invoke(SCRIPT["main"], [*model, *cases, "--format", "json"], catch_exceptions=False)
    results = [row["result"] for row in json.loads(result.stdout)]
    assert results == ["found", "passed", "missed", "false alarm", "error", "passed"]
    assert "Bugs found: 1 of 2 reviewed. False alarms: 1 of 3 clean" in result.stderr
    assert result.exit_code == 1
    assert "page_boundary" not in server.heard()
