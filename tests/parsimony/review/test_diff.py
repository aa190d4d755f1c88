import json
import os
import re

import pytest

from parsimony.git.repository import Repository
from parsimony.review.change import Change, split_into_parts
from parsimony.review.tools import ToolError, use_tool
from parsimony.review.withholding import VisibleFiles
from tests.support import commit, git
from tests.support.model_server import Http, approve, finding, report

LARGE = {
    "long.lua": "".join(f"line {number}\n" for number in range(300)),
    "wide.lua": "".join(f"{number}," for number in range(900)) + "\n",
}


@pytest.fixture
def change(repo):
    with Repository(repo) as repository:
        yield lambda: Change.of_current_branch(repository, None)


def test_the_diff_starts_at_the_merge_base(change, on_base):
    on_base({"later.py": "X = 1\n"})
    assert split_into_parts(change().files, 1000) == [
        "--- a/src/app.py\n+++ b/src/app.py\n@@ -1,2 +1,2 @@\n"
        "   1  def mean(values):\n   2 -    return 0\n   2 +    return sum(values) / len(values)\n"
    ]


def test_renames_modes_links_submodules_and_odd_names_show(change, repo):
    git(repo, "mv", "src/old.py", "src/new.py")
    (repo / "src/app.py").chmod(0o755)
    (repo / "link").symlink_to("src")
    commit(repo, {os.fsdecode(b"caf\xe9 \n.txt"): "x", ".gitmodules": '[submodule "m"]\npath = m\nignore = all\n'})
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},m")
    git(repo, "commit", "-qm", "Submodule")
    [diff] = split_into_parts(change().files, 9000)
    assert "--- a/src/old.py\n+++ b/src/new.py\n" in diff
    assert "(at the base: ordinary file; at head: executable)" in diff
    assert "at head: symbolic link)\n@@ -0,0 +1,1 @@\n   1 +src\n\\ No newline" in diff
    assert "+++ b/caf\\xe9 \\n.txt\n" in diff
    assert f"+Subproject commit {'1' * 40}" in diff


def test_parts_lose_nothing(change, repo):
    commit(repo, LARGE)
    [whole] = split_into_parts(change().files, 10**6)
    parts = split_into_parts(change().files, 1000)
    assert all(len(part) <= 1000 and part.startswith("--- ") for part in parts)

    def body(text):
        return re.sub(r"^(---|\+\+\+) .*\n", "", text, flags=re.MULTILINE).replace("\n(the line goes on) ", "")

    assert len(parts) > 8
    assert body("".join(parts)) == body(whole)


def test_every_part_must_be_reviewed(review, server, repo):
    commit(repo, LARGE)
    server.script = [approve(), Http(400)]
    failed = review("--part-size", 4000)
    assert (failed.exit_code, failed.stdout) == (1, "")

    assert "1 of " in failed.stderr

    server.requests.clear()
    server.script = [report(finding()), report(finding()), approve()]
    result = review("--part-size", 4000, "--reset")
    assert "Findings: 1 blocker (round 1 of 2)" in result.stdout
    assert f"in {len(server.requests)} parts" in result.stdout
    assert "+line 299" in server.heard()
    assert "Divides by zero" not in server.heard()


def test_a_blocker_outlives_a_later_part_that_fails_and_no_part_is_paid_for_twice(review, server, repo):
    commit(repo, LARGE)
    server.script = [report(finding()), Http(400)]
    for requests in (2, 3):
        failed = review("--part-size", 4000, "--format", "json", "--fail-on", "never")
        summary, found = json.loads(failed.stdout)[:2]
        assert (failed.exit_code, summary["verdict"], found["problem"]) == (1, "incomplete", "Divides by zero")
        assert "HTTP 400" in summary["summary"]
        assert len(server.requests) == requests
    server.script = [approve()]
    summary = json.loads(review("--part-size", 4000, "--format", "json").stdout)[0]
    assert summary["summary"] == "Findings: 1 blocker (round 1 of 2)."
    assert summary["turns"] == summary["parts"] == len(server.requests) - 2
    assert sum("This is part 1 " in server.opening(each) for each in range(len(server.requests))) == 1


def test_other_terms_do_not_erase_the_blocker_of_an_unfinished_review(review, server, repo):
    commit(repo, LARGE)
    review()
    server.script = [report(finding()), Http(413), approve()]
    review("--part-size", 4000)
    assert "Findings: 1 blocker (round 1 of 2)" in review().stdout


def test_a_diff_over_the_token_cap_is_refused_before_anything_is_sent(review, server, repo):
    commit(repo, {"huge.lua": "0123456789\n" * 5000})
    assert "Raise --max-tokens" in review("--max-tokens", 9000, "--part-size", 1000).stderr
    assert server.requests == []


def test_a_finding_may_point_at_a_deleted_file(review, server, repo):
    commit(repo, {"src/old.py": None})
    server.script = [report(finding(file="./src/old.py"))]
    assert "src/old.py:2 (base)  " in review().stdout


def test_tools_say_when_there_is_more(change, repo):
    commit(repo, {"big.lua": "0123456789\n" * 5000, ".gitattributes": "* binary\n"})
    files = VisibleFiles(change())
    assert use_tool("read_file", '{"path": "big.lua"}', files).endswith("Read on with start_line.)")
    assert use_tool("read_file", '{"path": "big.lua", "start_line": 5000}', files) == "5000 0123456789"
    assert use_tool("search", '{"pattern": "^0+1"}', files).endswith("Narrow the search.)")
    assert use_tool("search", '{"pattern": "--help", "path": "src/"}', files) == "No line matches."
    assert use_tool("list_files", '{"path": "src/"}', files) == "src/app.py\nsrc/old.py"
    for arguments in ('{"pattern": "("}', '{"pattern": "\\u0000"}', '{"pattern": "x", "path": ":/"}', "[", "{}"):
        with pytest.raises(ToolError):
            use_tool("search", arguments, files)


def test_text_in_a_legacy_encoding_is_shown(change, repo):
    (repo / "m.properties").write_bytes("greeting=Привет\n".encode("cp1251"))
    (repo / "a.vue").write_bytes("// 日本語のコメント\nrun()\n".encode("shift_jis"))
    commit(repo, {})
    [diff] = split_into_parts(change().files, 9000)
    assert "+greeting=\\xcf" in diff
    assert "+run()" in diff


def test_search_takes_a_path_as_it_is_listed(change, repo):
    commit(repo, {"a\\b/c.lua": "needle\n"})
    files = VisibleFiles(change())
    for path in (r"a\\b", r"a\\b/c.lua"):
        assert use_tool("search", json.dumps({"pattern": "needle", "path": path}), files).endswith(":1: needle")


def test_the_size_follows_the_scope_of_the_base(change, on_base):
    on_base({"parsimony.toml": "[scope]\nexclude = ['src/app.py']\n"})
    assert not any(measurement.churn for measurement in change().measurements)


def test_the_default_base_is_the_branch_and_not_a_tag_of_its_name(change, repo):
    git(repo, "tag", "main")
    assert [file.path for file in change().files] == ["src/app.py"]
