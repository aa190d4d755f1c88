// The lists from which a task is chosen: a board's tasks, its flagged attempts, and a history's changes.

const ROWS_AT_ONCE = 100;
const HUMAN = "(human)"; // the reference patches, in a URL
const ANY_FLAG = "any";
const taskNoun = isHistory ? "change" : "task";

const listedTasks = () => details.get(currentLanguage()).tasks;
const taskCalled = (id) => listedTasks().find((task) => task.task_id === id);
const currentTask = () => taskCalled(state().get("task"));
const rowLimit = () => Math.max(Number(state().get("rows")) || 0, ROWS_AT_ONCE);
const isWanted = (...texts) => matches(state().get("find"), texts);

/** A view of `rows()`, each with a `task_id`. While a task is open, the URL keeps the list's order and filters. */
function listView({ title, filters, rows, columns, more }) {
  return {
    title,
    controls: () => [languageSwitch(), currentTask() ? !isHistory && submissionFilters() : filters()],
    body() {
      const shown = sortedRows(rows(), present(columns()));
      if (currentTask()) return taskDetails(currentTask(), taskSteps(title, shown));
      const [limit, onclick] = [rowLimit(), () => go({ rows: rowLimit() * 2 })];
      const classes = (row) => [row.task_id === lastDrawn.get("task") && "place"];
      return [
        state().has("task") && el("p.notice", `This page lists no ${taskNoun} called ${state().get("task")}.`),
        unlistedTasks(),
        shown.length ? table(title, columns(), shown, { limit, more, classes }) : emptyCard("Nothing matches."),
        shown.length > limit &&
          el("button.button", { id: "more-rows", onclick }, `Show more (${whole(shown.length - limit)} left)`),
      ];
    },
  };
}

function taskSteps(title, rows) {
  const ids = rows.map((row) => row.task_id);
  const [tasks, current] = [[...new Set(ids)], state().get("task")];
  const step = (offset, id, text) => {
    const task = tasks.includes(current) && tasks[tasks.indexOf(current) + offset];
    return task && el("a.button", { id, href: fragment({ task }) }, text);
  };
  const enough = ids.indexOf(current) < rowLimit() ? {} : { rows: ids.indexOf(current) + ROWS_AT_ONCE };
  const back = el("a.button", { id: "back", href: fragment({ task: null, ...enough }) }, `Back to ${title}`);
  return el("div.actions", back, step(-1, "previous-task", "Previous"), step(1, "next-task", "Next"));
}

function unlistedTasks() {
  const [listed, all] = [listedTasks().length, boardOf(currentLanguage()).tasks];
  const which = isHistory ? "the flagged ones, then the latest" : "those on which the solutions differ most";
  const text =
    `To stay small, this page lists ${whole(listed)} of ${counted(all, taskNoun)}: ${which}. ` +
    "Every figure and count rests on all of them, and `parsimony sql` has the rest.";
  return listed < all && el("p.notice", withCode(text));
}

/** The changes that open a task from another view. */
const toTask = (task, changes) =>
  toView(isHistory ? "changes" : "tasks", { language: currentLanguage(), task, ...changes });

/** A task's name, as a link if the page lists it. */
const taskLink = (id, changes) => (taskCalled(id) ? link(toTask(id, changes), id) : id);

/** A count of flagged attempts, which leads to them. */
function flaggedLink(count, submission, flag = ANY_FLAG) {
  const changes = { language: currentLanguage(), submission: submission ?? HUMAN, flag };
  return count > 0 ? link(toView(isHistory ? "changes" : "flags", changes), whole(count)) : whole(count);
}

const opening = (row, text) => link({ task: row.task_id }, text);
const taskColumn = () => textColumn("task_id", "Task", { kind: "name", cell: (row) => opening(row, row.task_id) });

const tasksView = listView({
  title: "Tasks",
  filters: () => search("Find a task", "find", "Task or repository"),
  rows: () => listedTasks().filter((task) => isWanted(task.task_id, task.repo)),
  columns() {
    const tasks = listedTasks();
    const solved = (task) => outOf(task.resolved, task.tried);
    const ofSolved = { hint: "Net units of the solved, measured attempts", largestFirst: true };
    return [
      taskColumn(),
      tasks.some((task) => task.repo) && textColumn("repo", "Repository"),
      anyKnown(tasks, "resolved") && numberColumn("resolved", "Solved", whole, { cell: solved, largestFirst: true }),
      anyKnown(tasks, "human_net") && numberColumn("human_net", "Human fix", whole, { largestFirst: true }),
      anyKnown(tasks, "median_net") && [
        numberColumn("min_net", "Smallest", whole, ofSolved),
        numberColumn("median_net", "Median", tenths, ofSolved),
        numberColumn("max_net", "Largest", whole, ofSolved),
      ],
    ];
  },
});

/** What a list of attempts can be narrowed to. "" stands for all, and only a history lists those with no flag. */
function attemptChoices() {
  const rows = onBoard(run.coverage, currentLanguage());
  const names = ["", ...rows.map((row) => row.submission ?? HUMAN)];
  const flags = [...(isHistory ? [""] : []), ANY_FLAG, ...raisedFlags(rows)];
  return { names, flags, name: chosen("submission", names), flag: chosen("flag", flags) };
}

const attemptList = {
  filters() {
    const { names, flags, name, flag } = attemptChoices();
    const who = (each) => (each ? labelOf(each === HUMAN ? null : each) : "All");
    const which = (each) => (each === ANY_FLAG ? "Any flag" : each ? inWords(each) : "Flagged or not");
    return [
      select(isHistory ? "Written by" : "Submission", "submission", names, name, who),
      select("Flag", "flag", flags, flag, which),
      search(`Find a ${taskNoun}`, "find", isHistory ? "Id or subject" : "Task"),
    ];
  },
  rows() {
    const { name, flag } = attemptChoices();
    return listedTasks()
      .filter((task) => isWanted(task.task_id, task.subject))
      .flatMap(({ task_id, subject, date, attempts }) => attempts.map((row) => ({ ...row, task_id, subject, date })))
      .filter((row) => !name || name === (row.submission ?? HUMAN))
      .filter((row) => !flag || row.flags?.some((raised) => flag === ANY_FLAG || flag === raised));
  },
  more: (row) => lineList([statusLine(row), ...flagLines(row)]),
};

const sizeColumn = () => numberColumn("net_units", "Net units", whole, { kind: "number.key", largestFirst: true });

const flagsView = listView({
  ...attemptList,
  title: "Flags",
  columns: () => [taskColumn(), nameColumn({ kind: "text", cell: attemptName }), outcomeColumn(), sizeColumn()],
});

const changesView = listView({
  ...attemptList,
  title: "Changes",
  columns: () => [
    textColumn("task_id", "Id", { kind: "word", cell: (row) => opening(row, el("code", row.task_id.slice(0, 8))) }),
    textColumn("subject", "Subject", {
      kind: "name",
      cell: (row) => (row.subject ? opening(row, row.subject) : UNKNOWN),
    }),
    textColumn("date", "Date", { kind: "word", cell: (row) => row.date?.slice(0, 10) ?? UNKNOWN, largestFirst: true }),
    nameColumn({ title: "Written by", kind: "word" }),
    sizeColumn(),
  ],
});
