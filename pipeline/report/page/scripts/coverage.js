// What was measured and what was not, and why.

const coverageView = {
  title: "Coverage",
  controls: () => [languageSwitch(), submissionFilters()],
  body() {
    const language = currentLanguage();
    const rows = onBoard(run.coverage, language);
    const shown = rows.filter(passesFilters());
    const statuses = [...new Set(rows.flatMap((row) => row.not_measured.map(({ status }) => status)))].sort();
    const unchecked = uncheckedTotals(rows);
    const contradictions = onBoard(run.contradictions, language);
    return [
      el("p.note", coverageSentence(rows.filter((row) => row.submission !== null))),
      table("Coverage", coverageColumns(rows), shown, { classes: (row) => [row.submission === null && "reference"] }),
      hiddenByFilters(shown, rows),
      statuses.length > 0 && [
        el("h2", "Why some were not measured"),
        glossary(statuses.map((status) => [inWords(status), meaningOf(status)])),
      ],
      unchecked.length > 0 && [el("h2", "Checks that could not be made"), glossary(unchecked)],
      contradictions.length > 0 && [
        el("h2", "Where the data contradicts itself"),
        glossary(contradictions.map((row) => [counted(row.attempts, "row"), meaningOf(row.contradiction)])),
      ],
    ];
  },
};

const total = (rows, key) => rows.reduce((sum, row) => sum + row[key], 0);
const attemptNoun = isHistory ? "change" : "attempt";

const raisedFlags = (rows) =>
  [...new Set(rows.flatMap((row) => row.flags.filter((count) => count.flagged > 0).map(({ flag }) => flag)))].sort();

function coverageSentence(rows) {
  const share = `${whole(total(rows, "measured"))} of ${counted(total(rows, "attempts"), attemptNoun)} were measured. `;
  return `${rows.length ? share : ""}Whatever was not measured is left out of the sizes, and never counted as 0.`;
}

function uncheckedTotals(rows) {
  const counts = rows.flatMap((row) => row.flags).filter((count) => count.unchecked > 0);
  const sum = (flag) =>
    total(
      counts.filter((count) => count.flag === flag),
      "unchecked",
    );
  const flags = [...new Set(counts.map((count) => count.flag))].sort();
  return flags.map((flag) => [
    inWords(flag),
    `Not checked on ${whole(sum(flag))} of the ${whole(total(rows, "measured"))} measured.`,
  ]);
}

function coverageColumns(rows) {
  const tally = (entries) =>
    entries.map(([count, name]) => `${whole(count)} ${name.replaceAll("_", " ")}`.replaceAll(" ", "\u00a0")).join(", ");
  const judged = !isHistory && anyKnown(rows, "resolved");
  return [
    nameColumn(isHistory ? { title: "Written by" } : {}),
    numberColumn("attempts", `${capital(attemptNoun)}s`, whole),
    numberColumn("measured", "Measured", whole),
    judged && numberColumn("resolved", "Solved", whole),
    judged && numberColumn("resolved_measured", "Solved and measured", whole),
    rows.some((row) => row.published_attempts > row.attempts) && {
      title: "Solved, as published",
      kind: "number",
      cell: (row) => outOf(row.published_resolved, row.published_attempts),
      hint: "The ranking's solve rate, over attempts that this run does not all hold",
    },
    {
      title: "Not measured",
      kind: "text",
      cell: (row) => tally(row.not_measured.map((count) => [count.attempts, count.status])),
    },
    raisedFlags(rows).map(flagColumn),
  ];
}

/** Unknown, and not 0, where the check was made on nothing. */
function flagColumn(flag) {
  const value = (row) => {
    const { flagged, unchecked } = row.flags.find((count) => count.flag === flag) ?? { flagged: 0, unchecked: 0 };
    return unchecked < row.measured ? flagged : null;
  };
  return numberColumn(flag, inWords(flag), whole, {
    value,
    cell: (row) => flaggedLink(value(row), row.submission, flag),
    hint: "How many raised this flag",
    largestFirst: true,
  });
}
