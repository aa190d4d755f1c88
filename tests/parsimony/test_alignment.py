"""Alignment is exact, and so is cutting a gap short."""

import itertools
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from parsimony.core import alignment
from parsimony.languages.python.incremental import enough_of

LABELS = st.lists(st.sampled_from("abc"), max_size=14)


def longest_common(before, after):
    row = [0] * (len(after) + 1)
    for old in before:
        above = row
        row = [0]
        for index, new in enumerate(after):
            row.append(above[index] + 1 if old == new else max(above[index + 1], row[-1]))
    return row[-1]


@settings(derandomize=True, database=None, deadline=None)
@given(LABELS, LABELS)
def test_it_matches_the_textbook_algorithm(before, after):
    kept = longest_common(before, after)
    runs = alignment.kept_runs(before, after)
    assert alignment.churn(before, after) == len(before) + len(after) - 2 * kept
    assert sum(run.size for run in runs) == kept
    assert all(before[run.before :][: run.size] == after[run.after :][: run.size] for run in runs)


def test_cutting_a_gap_short_never_changes_churn():
    rng = random.Random(1)
    cut = 0
    for _ in range(2000):
        period = rng.choices([*"aaaabbbcdefgh", "a\tx", "b\ty"], k=rng.choice([1, 2, 3, 7, 12, 400]))
        gap = [rng.choice("abc") if rng.random() < 0.003 else label for label in (period * 400)[:400]]
        first, second, third, fourth = (rng.choice([[], period[:12], rng.choices("abc", k=3)]) for _ in range(4))
        bound = alignment.churn(first, second) + alignment.churn(third, fourth)
        net = len(second + fourth) - len(first + third)
        short = enough_of([[label] for label in gap], (bound - net) // 2, (bound + net) // 2, len(second) - len(first))
        cut += len(short) < len(gap)
        expected = alignment.churns(first + gap + third, second + gap + fourth)
        assert alignment.churns(first + short + third, second + short + fourth) == expected
        assert alignment.churns_apart([(first, second), (third, fourth)])[1] in (None, expected)
    assert 100 < cut < 1900


def test_common_ends_never_overlap_at_any_length():
    for head, tail in itertools.product([0, 1, 127, 128, 129, 300], repeat=2):
        assert alignment.common_ends(b"a" * head + b"x" + b"b" * tail, b"a" * head + b"yz" + b"b" * tail) == (
            head,
            tail,
        )
        assert alignment.common_ends(["a"] * head, ("a",) * tail) == (min(head, tail), 0)
