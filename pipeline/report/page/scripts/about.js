// What the figures mean and do not mean, and how to get them again.

const UNITS_EXPLAINED =
  "A unit is one element of the syntax tree: a name, a literal, an operator, a statement. Formatting and comments cost nothing, " +
  "and tests and documentation are out of scope. Net units are those added less those deleted, so they can be negative.";

const LIMITS_OF_A_BOARD = [
  [
    "Smaller is not better.",
    "It is less code to review and maintain. A larger patch may be clearer, or handle cases that the tests miss.",
  ],
  [
    "It is not ability.",
    "Only solved tasks count, so a submission that solves few can still come first. Read the ratio beside the solve rate.",
  ],
  [
    "It is not the model alone.",
    "The harness and the prompt shape a patch too, and other tasks would give another ranking.",
  ],
  ["It is not absolute.", "A peer ratio moves when the peers change, and does not compare across boards."],
  [
    "Neighbouring ranks may not differ.",
    "The ranges show the luck of the draw in tasks, and no other source of error.",
  ],
  [
    "Solved is the benchmark's word.",
    "No test was run again here, and the measure can be gamed. Flags catch only some of the ways.",
  ],
];

const LIMITS_OF_A_HISTORY = [
  ["It is no ranking.", "No two models did the same task, so a difference may come from the work that each was given."],
  ["Smaller is not better.", "It is less code to review and maintain. A larger change may be a larger feature."],
  [
    "Unattributed is not human.",
    "A change is credited by the marks in its commits. One without a mark may still be an agent's.",
  ],
  ["It is accepted work.", "People may have edited a change before it landed, and rejected changes are not here."],
];

const aboutView = {
  title: "About",
  controls: () => [],
  body() {
    const limits = isHistory ? LIMITS_OF_A_HISTORY : LIMITS_OF_A_BOARD;
    const { commands, config, remark } = run.repeat;
    const versions = Object.entries(run.versions).map(([name, version]) => `${name} ${version}`);
    return el(
      "div.prose",
      el("h2", "What is measured"),
      el("p", UNITS_EXPLAINED),
      !isHistory && el("p", ratioDefinition()),
      el("h2", "What the number does not mean"),
      el(
        "ul",
        limits.map(([claim, reason]) => el("li", el("b", claim), " ", reason)),
      ),
      el("h2", "Repeat this run"),
      el("pre", { id: "commands" }, commands.join("\n")),
      el("p.note", withCode(remark)),
      config && el("details", el("summary", "config.toml"), el("pre", { id: "config" }, config)),
      el("h2", "This run"),
      glossary([["Digest", el("code", run.digest)], ...(versions.length ? [["Versions", versions.join(", ")]] : [])]),
      el(
        "p.note",
        "The digest covers every row's inputs and figures. Two people who measured the same things get the same one.",
      ),
      run.notes.length > 0 && [
        el("h2", "Notes on its inputs"),
        el(
          "ul.note",
          run.notes.map((note) => el("li", note)),
        ),
      ],
    );
  },
};

function ratioDefinition() {
  return (
    `A submission's shared tasks are those that it and at least ${counted(run.min_peers, "other ranked submission")} solved. ` +
    "Its ratio is the sum of its net units on those tasks, divided by the sum of the others' means on the same tasks. " +
    "Units are never added across languages."
  );
}
