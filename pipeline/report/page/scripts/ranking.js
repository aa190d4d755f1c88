// The ranking: a sortable table with each ratio's range drawn as a bar.

const CAVEAT_NAMES = {
  few_tasks: "Few shared tasks",
  low_coverage: "Partly measured",
  other_harness: "Other harness",
  one_task: "One task dominates",
  partial: "Tried part of the tasks",
  duplicate: "Same patches as another",
  copies_reference: "Resembles the human fix",
};
const STRICT =
  "As upstream counts: patches that needed a real repair are left out, empty ones are not, and ranges are narrower.";
const rankedLanguages = languages.length > 1 ? [...languages, ALL_LANGUAGES] : languages;

const rankingView = {
  title: "Ranking",
  controls() {
    const language = currentLanguage(rankedLanguages);
    return [languageSwitch(rankedLanguages), submissions.size > 0 && variantSwitch(language), submissionFilters()];
  },
  body() {
    const language = currentLanguage(rankedLanguages);
    const variant = currentVariant(language);
    const rows = onBoard(run.rankings[variant], language);
    if (!rows.length) return referenceSummary();
    const shown = rows.filter(passesFilters());
    return [
      ratioExplained(variant, language, rows),
      harnessNotes(language).map((text) => el("p.notice", text)),
      table("Ranking", rankingColumns(rows, language), shown, {
        classes: (row) => [row.rank == null && "faded", isDoubtful(row) && "doubtful"],
      }),
      hiddenByFilters(shown, rows),
      el("h2", "How to read it"),
      glossary(readingNotes(rows, language, variant)),
    ];
  },
};

const harnessNotes = (language) => onBoard(run.harness_notes, language).map((note) => note.text);
const isDoubtful = (row) => row.caveats.includes("few_tasks");
const baselineOf = (rows) =>
  [...new Set(present(rows.map((row) => row.ranked_against)))]
    .map((name) => (name === "human" ? "the human fixes" : "its peers"))
    .join(" or ");
const ratioMeaning = (rows) =>
  `A ratio of 0.8 means 20% less code than ${baselineOf(rows)} on the same solved tasks. Smaller is less to review, not better.`;

function ratioExplained(variant, language, rows) {
  const ofBoards = language === ALL_LANGUAGES ? run.rankings[variant] : rows;
  if (!anyKnown(rows, "ratio")) {
    const needs = ofBoards.some((row) => row.ranked_against === "human")
      ? "solved tasks whose human fixes add up to more than 0 units"
      : `tasks that ${counted(run.min_peers, "other ranked submission")} also solved, with a positive sum of units`;
    return el("p.notice", `There is no ratio here: it needs ${needs}.`);
  }
  const gaps = onBoard(run.guard_notes, language)[0]?.text ?? "";
  const remark = {
    strict: STRICT,
    upstream: `${STRICT} A rank takes 15 tasks shared with peers, or half the board's, and equal ratios share one.`,
    guarded: `Unrelated deletions earn nothing, hidden code counts, and a hard-coded test input disqualifies. ${gaps}`,
  }[variant];
  const flagged = variant === "guarded" && views.has("flags") && link(toView("flags"), "See the flagged attempts");
  return el("p.note", ratioMeaning(ofBoards), " ", remark, " ", flagged);
}

function rankingColumns(rows, language) {
  const ofOneBoard = language !== ALL_LANGUAGES;
  const scale = scaleOver(
    [1, ...rows.map((row) => row.ratio)],
    rows.map((row) => [row.ratio_low, row.ratio_high]),
  );
  const marks = (row) => rangeMarks(scale, row.ratio, row.ratio_low, row.ratio_high);
  const range = (row) =>
    row.ratio_low == null ? UNKNOWN : el("small", span(row.ratio_low, row.ratio_high, thousandths));
  return [
    { key: "rank", title: "Rank", kind: "rank", value: (row) => row.rank, cell: rankCell, hint: "With its 95% range" },
    nameColumn({ cell: (row) => [ofOneBoard ? submissionLink(row) : labelOf(row.submission), rowChips(row)] }),
    numberColumn("ratio", "Ratio", thousandths, { kind: "number.key" }),
    anyKnown(rows, "ratio") && plotColumn("The ratio and its range", scale, 1, marks),
    anyKnown(rows, "ratio_low") && { title: "95% range", kind: "number", cell: range },
    numberColumn("shared_tasks", "Shared tasks", whole, { largestFirst: true }),
    ofOneBoard && numberColumn("solve_rate", "Solved", percent, { largestFirst: true, cell: solvedCell }),
    ofOneBoard && numberColumn("mean_net_solved", "Mean units", tenths, { hint: "Net units of solved attempts" }),
    ofOneBoard && numberColumn("median_net_solved", "Median units", tenths, { hint: "Net units of solved attempts" }),
    !ofOneBoard && { title: "Languages", kind: "text", cell: (row) => row.languages.map(languageName).join(", ") },
  ];
}

function rankCell({ rank, rank_low: low, rank_high: high }) {
  if (rank == null) return UNKNOWN;
  return [el("b", whole(rank)), low != null && el("small", `(${low === high ? low : `${low}–${high}`})`)];
}

function solvedCell(row) {
  const ofTried = row.caveats.includes("partial") && row.solve_rate_tried != null;
  return [
    percent(row.solve_rate),
    ofTried && el("small", ` (${percent(row.solve_rate_tried)} of ${whole(row.tasks_tried)} tried)`),
  ];
}

const toSubmission = (row) => toView("submission", { language: row.language, submission: row.submission });
const submissionLink = (row) => link(toSubmission(row), labelOf(row.submission));
const caveatName = (caveat) => CAVEAT_NAMES[caveat] ?? inWords(caveat);
const caveatSentences = (row) => row.caveats.map((caveat) => `${labelOf(row.submission)}: ${run.meanings[caveat]}.`);

function rowChips(row) {
  return chips(
    !row.ranked && el("span.chip", "Unranked"),
    row.partial && el("span.chip.caveat", `No ${row.missing_languages.map(languageName).join(", ")}`),
    row.caveats.map((caveat) => el("span.chip.caveat", { title: meaningOf(caveat) }, caveatName(caveat))),
    submissions.get(row.submission).tags.map((tag) => el("span.chip", tag)),
  );
}

function readingNotes(rows, language, variant) {
  const correlation = rows[0].solve_rate_correlation;
  const caveats = [...new Set(rows.flatMap((row) => row.caveats))];
  return [
    language === ALL_LANGUAGES
      ? ["Ratio", "The mean of each language's ratio, weighted by shared tasks. One that lacks a language has no rank."]
      : [
          "Ranges",
          "The bar, and the ranks in brackets, are 95% ranges, from drawing the tasks again. A bar that ends in an arrow runs off the scale. To tell whether two submissions differ, use Compare.",
        ],
    language !== ALL_LANGUAGES && ["Names", "Each leads to where its ratio comes from."],
    ["Units", "Net units of code: the names, operators, literals and statements added, less those deleted."],
    run.min_tasks > 0 &&
      variant !== "upstream" && ["Shared tasks", `With fewer than ${whole(run.min_tasks)}, a submission has no rank.`],
    correlation != null && [
      "Solve rate",
      `Spearman's correlation between ratio and solve rate is ${signed(correlation, hundredths)}.` +
        " Above 0, those that solve more tend to add more.",
    ],
    ...caveats.map((caveat) => [el("span.chip.caveat", caveatName(caveat)), withCode(meaningOf(caveat))]),
    rows.some((row) => !row.ranked) && [
      el("span.chip", "Unranked"),
      "It is measured against the others, but has no rank and is nobody's peer.",
    ],
  ].filter(Boolean);
}

function referenceSummary() {
  const columns = [
    { title: "Language", kind: "name", cell: (row) => languageName(row.language) },
    numberColumn("reference_patches", "Human fixes", whole),
    numberColumn("measured", "Measured", whole),
    numberColumn("mean_net", "Mean units", tenths),
    numberColumn("median_net", "Median units", tenths),
    numberColumn("min_net", "Smallest", whole),
    numberColumn("max_net", "Largest", whole),
  ];
  return [
    emptyCard("There are no attempts to rank here."),
    run.references.length > 0 && [el("h2", "The human fixes"), table("Human fixes", columns, run.references)],
  ];
}
