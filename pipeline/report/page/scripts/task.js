// One task: every attempt's size, files and flags, beside the human fix.

const OUTCOMES = { resolved: "Solved", failed: "Failed", unknown: "No verdict" };

function taskDetails(task) {
  const rows = [...task.attempts].sort((a, b) => standing(a) - standing(b) || a.net_units - b.net_units);
  const shown = rows.filter(passesFilters());
  const place = [task.repo, task.base_commit?.slice(0, 12)].filter(Boolean).join(" at ");
  const baseline =
    task.human_net == null ? "The run has no measured human fix for it." : "The dashed line is the human fix.";
  const unchecked = uncheckedEverywhere(rows);
  return [
    el("div.bar-of-actions", el("h2", { id: "task-title", tabindex: -1 }, task.task_id), taskSteps(task)),
    el("p.note", place && `${place}. `, "Solved attempts come first, the smallest on top. ", baseline),
    table("Attempts", attemptColumns(task), shown, {
      classes: (row) => [
        row.submission === null ? "reference" : task.resolved != null && row.outcome !== "resolved" && "faded",
      ],
      more: (row) => attemptLines(row, unchecked),
    }),
    hiddenByFilters(shown, rows),
    unchecked.length > 0 && el("p.note", `No attempt here was checked for: ${flagNames(unchecked)}.`),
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

function taskSteps(task) {
  const tasks = listedTasks();
  const step = (offset, id, text) => {
    const other = tasks[tasks.indexOf(task) + offset];
    return other && el("a.button", { id, href: fragment({ task: other.task_id }) }, text);
  };
  const back = el("a.button", { href: fragment(toView("tasks")) }, "All tasks");
  return el("div.actions", back, step(-1, "previous-task", "Previous"), step(1, "next-task", "Next"));
}

function attemptColumns({ attempts, human_net: human }) {
  const scale = scaleOver([0, ...attempts.map((row) => row.net_units)]);
  const repeated = attempts.some((row) => row.attempt !== 1);
  const name = (row) => [
    labelOf(row.submission),
    repeated && row.submission !== null && el("small", ` attempt ${row.attempt}`),
  ];
  const outcome = (row) => (row.submission === null ? null : OUTCOMES[row.outcome]);
  const ifKnown = (key, title, format = whole) => anyKnown(attempts, key) && numberColumn(key, title, format);
  return [
    nameColumn({ cell: name }),
    { key: "outcome", title: "Outcome", kind: "word", value: outcome, cell: outcome },
    numberColumn("net_units", "Net units", whole, { kind: "number.key" }),
    plotColumn("Net units as a bar", scale, human, (row) => sizeMark(scale, row.net_units)),
    ifKnown("units_added", "Added"),
    ifKnown("units_deleted", "Deleted"),
    ifKnown("complexity_delta", "Complexity", signed),
  ];
}

function attemptLines(row, alreadySaid) {
  const unchecked = row.status === "measured" ? row.flags_unchecked.filter((flag) => !alreadySaid.includes(flag)) : [];
  const guarded = row.net_units_guarded != null && row.net_units_guarded !== row.net_units;
  const lines = [
    row.status !== "measured" && [
      el("span.chip.caveat", "Not measured"),
      " ",
      meaningOf(row.status) || row.status,
      " ",
      row.detail,
    ],
    ...fileLines(row),
    ...flagLines(row),
    guarded && `Guarded size: ${whole(row.net_units_guarded)} units`,
    row.repairs?.length > 0 && `Repaired to apply: ${flagNames(row.repairs)}`,
    unchecked.length > 0 && `Not checked for: ${flagNames(unchecked)}`,
  ].filter(Boolean);
  return (
    lines.length > 0 &&
    el(
      "ul.lines",
      lines.map((line) => el("li", line)),
    )
  );
}

/** The files that count, then those out of scope folded away. */
function fileLines({ files, counted_files: inScope, uncounted_files: outOfScope }) {
  const sized = ({ path, net_units: units }) => [el("code", path), " ", units != null && el("b", signed(units))];
  const excluded = ({ path, excluded_because: rule }) => [el("code", path), ` (${rule.replaceAll("_", " ")})`];
  const andMore = (lines, all) => [...lines, all > lines.length && `and ${counted(all - lines.length, "more file")}`];
  const folded = andMore((files ?? []).filter((file) => file.excluded_because).map(excluded), outOfScope);
  return [
    ...andMore((files ?? []).filter((file) => !file.excluded_because).map(sized), inScope),
    outOfScope > 0 &&
      el(
        "details",
        el("summary", `${counted(outOfScope, "file")} out of scope`),
        el(
          "ul",
          folded.filter(Boolean).map((line) => el("li", line)),
        ),
      ),
  ];
}

function flagLines({ flags, flag_details: places, flag_count: count }) {
  const chip = (flag) => el("span.chip.caveat", inWords(flag));
  const located = places ?? [];
  return [
    ...located.map(({ flag, path, line, reason, peers_flagged: peers }) => [
      chip(flag),
      " ",
      el("code", present([path, line]).join(":")),
      " ",
      peers > 0 ? `${reason} (also in ${counted(peers, "other submission")})` : reason,
    ]),
    ...(flags ?? []).filter((flag) => !located.some((place) => place.flag === flag)).map(chip),
    count > located.length && `and ${counted(count - located.length, "more flag")}`,
  ];
}
