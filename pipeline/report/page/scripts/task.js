// One task: every attempt's size, definitions, flags and changed lines, beside the human fix. Or one change.

const OUTCOMES = { resolved: "Solved", failed: "Failed", unknown: "No verdict" };

function taskDetails(task, steps) {
  const marks = markedSubmissions(task);
  const order = (row) => (marks.has(row.submission) ? 1.5 : standing(row));
  const rows = [...task.attempts].sort((a, b) => order(a) - order(b) || a.net_units - b.net_units);
  const passes = passesFilters();
  const shown = rows.filter((row) => isHistory || marks.has(row.submission) || passes(row));
  const unchecked = uncheckedEverywhere(rows);
  const unexplained = rows.filter((row) => row.status === "measured" && row.definition_count == null);
  return [
    el("div.bar-of-actions", el("h2", { id: "task-title", tabindex: -1 }, task.subject || task.task_id), steps),
    el(
      "p.note",
      isHistory ? [el("code", task.task_id), task.date && `, committed ${task.date} UTC.`] : taskNote(task, marks),
    ),
    table("Attempts", attemptColumns(task, marks), shown, {
      scope: "attempt-",
      classes: (row) => [
        row.submission === null ? "reference" : task.resolved != null && row.outcome !== "resolved" && "faded",
        marks.has(row.submission) && "marked",
      ],
      more: (row) => attemptLines(row, unchecked, changedLines(row, task, isHistory || marks.has(row.submission))),
    }),
    hiddenByFilters(shown, rows),
    unexplained.length > 0 &&
      el(
        "p.note",
        `The definitions of ${counted(unexplained.length, attemptNoun)} are unknown: imported, or stored by an earlier release.`,
      ),
    missingCode(task, isHistory ? rows[0].submission : ([...marks.keys()][0] ?? "SUBMISSION")),
    unchecked.length > 0 && el("p.note", `No ${attemptNoun} here was checked for: ${flagNames(unchecked)}.`),
  ];
}

/** The submissions that the reader came for, each with what its chip says. */
function markedSubmissions(task) {
  const [own, a, b] = ["submission", "a", "b"].map((key) => state().get(key));
  const flagged = task.attempts.filter((row) => row.flags?.length).map((row) => [row.submission, "Flagged"]);
  const pair = Object.entries({ A: a, B: b }).map((side) => side.reverse());
  const marks = own ? [[own, "Chosen"]] : currentView() === "flags" ? flagged : pair;
  return new Map(marks.filter(([name]) => !isHistory && submissions.has(name)));
}

function taskNote(task, marks) {
  const place = [task.repo, task.base_commit?.slice(0, 12)].filter(Boolean).join(" at ");
  const submission = state().get("submission");
  const origin = submission
    ? link(toView("submission", { submission }), labelOf(submission))
    : link(toView("compare"), "the comparison");
  return [
    place && `${place}. `,
    marks.size > 0 &&
      (submission || currentView() !== "flags") && [
        "The marked attempts are those of ",
        origin,
        " (",
        link({ submission: null, a: null, b: null }, "unmark"),
        "). ",
      ],
    `Solved attempts come ${marks.size ? "next" : "first"}, the smallest on top. `,
    task.human_net == null ? "The run has no measured human fix for it." : "The dashed line is the human fix.",
  ];
}

/** The human fix, then the solved, then the rest; in each group the unmeasured come last. */
const standing = (row) => (row.submission === null ? 0 : row.outcome === "resolved" ? 2 : 4) + (row.net_units == null);
const flagNames = (flags) => flags.map((flag) => flag.replaceAll("_", " ")).join(", ");

function uncheckedEverywhere(rows) {
  const measured = rows.filter((row) => row.status === "measured");
  return (measured[0]?.flags_unchecked ?? []).filter((flag) =>
    measured.every((row) => row.flags_unchecked.includes(flag)),
  );
}

const attemptName = (row, repeated = row.attempt !== 1) => [
  labelOf(row.submission),
  repeated && row.submission !== null && el("small", ` attempt ${row.attempt}`),
];

function outcomeColumn() {
  const outcome = (row) => (row.submission === null ? null : OUTCOMES[row.outcome]);
  return { key: "outcome", title: "Outcome", kind: "word", value: outcome, cell: outcome };
}

function attemptColumns({ attempts, human_net: human }, marks) {
  const scale = scaleOver([0, ...attempts.map((row) => row.net_units)]);
  const repeated = new Set(attempts.filter((row) => row.attempt !== 1).map((row) => row.submission));
  const mark = (row) => marks.has(row.submission) && [el("span.chip.mark", marks.get(row.submission)), " "];
  const ifKnown = (key, title, format = whole) => anyKnown(attempts, key) && numberColumn(key, title, format);
  return [
    nameColumn({
      cell: (row) => [mark(row), attemptName(row, repeated.has(row.submission))],
      ...(isHistory && { title: "Written by" }),
    }),
    !isHistory && outcomeColumn(),
    numberColumn("net_units", "Net units", whole, { kind: "number.key" }),
    !isHistory && plotColumn("Net units as a bar", scale, human, (row) => sizeMark(scale, row.net_units)),
    ifKnown("units_added", "Added"),
    ifKnown("units_deleted", "Deleted"),
    ifKnown("duplicated_units", "Repeated"),
    ifKnown("complexity_delta", "Complexity", signed),
  ];
}

function lineList(lines) {
  const items = lines.filter(Boolean).map((line) => el("li", line));
  return items.length > 0 && el("ul.lines", items);
}

const statusLine = ({ status, detail }) =>
  status !== "measured" && [
    el("span.chip.caveat", "Not measured"),
    " ",
    meaningOf(status) || status,
    " ",
    detail !== run.meanings[status] && detail,
  ];

function attemptLines(row, alreadySaid, code) {
  const unchecked = row.status === "measured" ? row.flags_unchecked.filter((flag) => !alreadySaid.includes(flag)) : [];
  const guarded = row.net_units_guarded != null && row.net_units_guarded !== row.net_units;
  return lineList([
    statusLine(row),
    ...fileLines(row),
    ...flagLines(row),
    guarded && `Guarded size: ${whole(row.net_units_guarded)} units`,
    row.repairs?.length > 0 && `Repaired to apply: ${flagNames(row.repairs)}`,
    unchecked.length > 0 && `Not checked for: ${flagNames(unchecked)}`,
    code,
  ]);
}

const definitionText = ({ name, change, net_units: units }) => [
  el("code", name === "(module)" ? "top level" : name),
  ` ${change}\u00a0`,
  el("b", signed(units)),
];

/** The files that count, each with its definitions, then those out of scope folded away. */
function fileLines({
  files,
  counted_files: inScope,
  uncounted_files: outOfScope,
  definitions,
  definition_count: count,
}) {
  const named = (definitions ?? []).filter((each) => files?.some((file) => file.path === each.path));
  const within = (path) => named.filter((each) => each.path === path).map((each) => el("span", definitionText(each)));
  const sized = ({ path, net_units: units }) => [
    el("code", path),
    " ",
    units != null && el("b", signed(units)),
    el("span.definitions", within(path)),
  ];
  const excluded = ({ path, excluded_because: rule }) => [el("code", path), ` (${rule.replaceAll("_", " ")})`];
  const andMore = (lines, all) => [...lines, all > lines.length && `and ${counted(all - lines.length, "more file")}`];
  const folded = andMore((files ?? []).filter((file) => file.excluded_because).map(excluded), outOfScope);
  return [
    ...andMore((files ?? []).filter((file) => !file.excluded_because).map(sized), inScope),
    count > named.length && `and ${counted(count - named.length, "more definition")}`,
    outOfScope > 0 && el("details", el("summary", `${counted(outOfScope, "file")} out of scope`), lineList(folded)),
  ];
}

function flagLines({ flags, flag_details: places, flag_count: count }) {
  const chip = (flag) => el("span.chip.caveat", inWords(flag));
  const located = places ?? [];
  const alike = Map.groupBy(located, ({ flag, path, reason }) => [flag, path, reason].join("\n"));
  const finding = (group) => {
    const [{ flag, path, reason, peers_flagged: peers }] = group;
    const place = present([path, present(group.map(({ line }) => line)).join(", ")]).join(":");
    const others = peers > 0 && ` (also in ${counted(peers, "other submission")})`;
    return [chip(flag), " ", el("code", place), " · ", withCode(reason ?? ""), others];
  };
  return [
    ...[...alike.values()].map(finding),
    ...(flags ?? []).filter((flag) => !located.some((place) => place.flag === flag)).map(chip),
    count > located.length && `and ${counted(count - located.length, "more flag")}`,
  ];
}
