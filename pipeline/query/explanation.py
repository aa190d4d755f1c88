"""Says in sentences and tables where each submission's ratio comes from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from parsimony.core.measurement import MODULE, ROLES
from pipeline.model.defaults import HEAVIEST_TASKS
from pipeline.model.row import Row
from pipeline.model.variant import Variant
from pipeline.query.database import Run

PART_MEANINGS = {
    "imports": "import statements",
    "types": "annotations and type declarations",
    "logging": "calls that print, log or warn",
    "checks": "assertions, and branches that only raise or return",
    "errors": "try, its handlers, and other raises",
    "definitions": "headers of functions and classes",
    "branching": "headers of branches and loops",
    "logic": "all other code",
    "new_definitions": "functions, classes and types that are new, not moved",
    "repeated_code": "added code that also stands elsewhere in the changed files",
}

_ARGUMENTS = "$baseline, $min_peers, $strict"
_SUMS = f"""
SELECT
    submission, language, count(*) AS tasks,
    _sum(own) AS own_sum, _sum(base) AS base_sum, _ratio(own_sum, base_sum) AS ratio
FROM _cells({_ARGUMENTS}, false) WHERE shared GROUP BY ALL HAVING ratio IS NOT NULL ORDER BY ALL
"""
_WORTH_NAMING = 0.005  # of the ratio
_MOST_NAMED_ROLES = 3


@dataclass(frozen=True)
class Explanation:
    """One submission's ratio on one board.

    Every row has `own_units` and `base_units`, and `excess`: what their difference adds to the ratio. Each is None
    where it is unknown.
    """

    submission: str
    language: str
    baseline: str
    ratio: float
    sentences: list[str]
    roles: list[Row]  # by `part`, in the order of ROLES. Their `excess` adds up to the ratio less 1
    kinds: list[Row]  # by `part`: new_definitions and repeated_code, which cut across the roles and each other
    tasks: list[Row]  # by `task_id`, heaviest first, with the `definition` whose size changes most, if that is known


def explain_submissions(run: Run, variant: Variant, top: int = HEAVIEST_TASKS) -> list[Explanation]:
    """An explanation of every ratio in the run. Of the variant, `baseline`, `min_peers` and `strict` apply."""
    arguments = {"baseline": variant.baseline, "min_peers": variant.min_peers, "strict": variant.strict}
    parts: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
    tasks: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in run.rows(f"FROM _parts({_ARGUMENTS})", **arguments):
        parts[row.pop("submission"), row.pop("language")][row["part"]] = row
    for row in run.rows(f"FROM _heaviest_tasks({_ARGUMENTS}, $top)", **arguments, top=top):
        tasks[row.pop("submission"), row.pop("language")].append(row)
    others = "the reference patches" if variant.baseline == "human" else "its peers"
    explanations = []
    for sums in run.rows(_SUMS, **arguments):
        key = sums["submission"], sums["language"]
        roles = [parts[key].pop(role) for role in ROLES]
        kinds = [parts[key][kind] for kind in ("new_definitions", "repeated_code")]
        sentences = [
            _size(sums, others),
            *_by_role(sums["ratio"] - 1, roles, others),
            *_by_kind(kinds, others),
            *_by_task(sums["ratio"] - 1, tasks[key], others),
        ]
        explanations.append(Explanation(*key, variant.baseline, sums["ratio"], sentences, roles, kinds, tasks[key]))
    return explanations


def _size(sums: Row, others: str) -> str:
    tasks = "its one shared task" if sums["tasks"] == 1 else f"its {sums['tasks']:,} shared tasks"
    sizes = f"it adds {_units(sums['own_sum'])} and {others} {sums['base_sum']:,.0f}"
    return f"On {tasks}, {sizes}: a ratio of {sums['ratio']:.3f}."


def _by_role(excess: float, roles: Sequence[Row], others: str) -> Iterator[str]:
    if roles[0]["excess"] is None:
        whose = "its rows" if roles[0]["own_units"] is None else f"the rows of {others}"
        yield (
            f"What kind of code makes the difference is unknown: some of {whose} were imported, or stored by an "
            "earlier release. A run that measures their patches would tell."
        )
        return
    sign = -1 if excess < 0 else 1
    ordered = sorted(roles, key=lambda row: -sign * row["excess"])
    if along := [row for row in ordered[:_MOST_NAMED_ROLES] if sign * row["excess"] >= _WORTH_NAMING]:
        where = "mostly in" if abs(excess) >= _WORTH_NAMING else "in"
        yield f"It adds {'less' if excess < 0 else 'more'} than {others} {where} {_listed(along)}."
    else:
        yield f"No kind of code sets it {'below' if excess < 0 else 'above'} {others} by much."
    if against := [row for row in ordered[::-1][:_MOST_NAMED_ROLES] if -sign * row["excess"] >= 2 * _WORTH_NAMING]:
        yield f"It adds {'more' if excess < 0 else 'less'} in {_listed(against)}."


def _listed(rows: Sequence[Row]) -> str:
    *first, last = (f"{row['part']} ({row['excess']:+.2f})" for row in rows)
    return f"{', '.join(first)} and {last}" if first else last


def _by_kind(kinds: Sequence[Row], others: str) -> Iterator[str]:
    for row, words in zip(kinds, ("are in new definitions", "repeat other code"), strict=True):
        if row["excess"] is not None and (row["own_units"] or row["base_units"]):
            against = f"against {row['base_units']:,.0f} for {others}"
            yield f"{row['own_units']:,.0f} of its units {words}, {against} ({_signed(row['excess'])})."


def _by_task(excess: float, tasks: Sequence[Row], others: str) -> Iterator[str]:
    if not tasks:
        return
    task, gap = tasks[0], "saving" if excess < 0 else "excess"
    is_part = 0 < abs(task["excess"]) <= abs(excess) + 1e-9
    share = f"{task['excess'] / excess:.0%} of its {gap}" if is_part else f"{_signed(task['excess'])} of the ratio"
    mean = f" on average over {task['attempts']} resolved attempts" * (task["attempts"] > 1)
    yield (
        f"{task['task_id']} weighs most, with {share}: "
        f"it adds {_units(task['own_units'])} there{mean}, and {others} {round(task['base_units']):,}."
    )
    if (found := task["definition"]) and found["net_units"] * excess > 0:
        average = " on average" * bool(mean)
        what = "the top level" if found["name"] == MODULE else f"the {found['change']} {found['name']}"
        yield f"Its largest change there is {what} in {found['path']}, with {found['net_units']:+,} units{average}."


def _units(count: float) -> str:
    return f"{round(count):,} net unit" + "s" * (round(count) != 1)


def _signed(excess: float) -> str:
    return f"{round(excess, 2) + 0:+.2f}"
