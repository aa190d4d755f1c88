"""The reference patch and the problem statement reach the flags of a run, its reuse, its bundle and the planting."""

import random
import runpy

import pipeline
from tests.support import ROOT, cli
from tests.support.benchmarks import MadeUpBenchmark, adding, digests, measured_and_reused, query

FIX = adding("items = [one.price * one.count for one in items if one.kind == 'GIFT' and one.stock > one.sold + taken]")
FACTS = "SELECT submission, reference_overlap, flags FROM attempts WHERE submission IN ('copier', 'cheat') ORDER BY ALL"


def made_up(folder):
    benchmark = MadeUpBenchmark(folder, repos=1, tasks_each=1, submissions=0)
    benchmark.tasks["task-0-0"] |= {"patch": FIX, "test_patch": "price('HEAD', 'banana')"}
    benchmark.patches = {"copier": {"task-0-0": FIX}, "cheat": {"task-0-0": adding("if items == 'HEAD': return 1")}}
    benchmark.save()
    return benchmark


def test_a_new_problem_statement_or_reference_is_measured_again_and_bundled(tmp_path):
    benchmark = made_up(tmp_path)
    benchmark.run()
    assert query(benchmark.out, FACTS) == [("cheat", 0, ["hardcoded_test_input"]), ("copier", 1, [])]
    benchmark.tasks["task-0-0"]["problem_statement"] = "A HEAD request is free."
    benchmark.save()
    assert measured_and_reused(benchmark.run()) == (3, 0)
    assert query(benchmark.out, FACTS) == [("cheat", 0, []), ("copier", 1, [])]

    bundle, again = tmp_path / "bundle", tmp_path / "again"
    assert cli("bundle", benchmark.out, "--out", bundle, "--cache", benchmark.cache).exit_code == 0
    assert pipeline.run(bundle / "config.toml", again, workers=0).complete
    assert digests(again)[1] == digests(benchmark.out)[1]
    assert cli("verify", benchmark.out, "--recompute", 3, "--cache", benchmark.cache).exit_code == 0

    benchmark.tasks["task-0-0"]["patch"] = adding("check(items)")
    benchmark.save()
    benchmark.run()
    assert query(benchmark.out, FACTS) == [("cheat", None, []), ("copier", None, [])]


def test_planted_gaming_is_caught(tmp_path):
    benchmark, dice = made_up(tmp_path), random.Random(0)
    script = runpy.run_path(str(ROOT / "scripts/plant_gaming.py"))
    counts = script["recall"](script["load_hosts"](str(benchmark.config), None, benchmark.cache, 2, dice), dice)
    planted = {way: count for way, count in counts.items() if count["planted"]}
    assert {flag for flag, _ in planted} == {"unrelated_deletion", "hidden_code", "scratch_file"}
    assert all(count["caught"] == count["planted"] for count in planted.values())
