// The list of a board's tasks, from which one is chosen.

const TASKS_AT_ONCE = 100;

const tasksView = {
  title: "Tasks",
  controls: () => [
    languageSwitch(),
    currentTask() ? submissionFilters() : search("Find a task", "find", "Task or repository"),
  ],
  body() {
    const task = currentTask();
    if (task) return taskDetails(task);
    const tasks = matchingTasks();
    const limit = Math.max(Number(state().get("rows")) || 0, TASKS_AT_ONCE);
    const onclick = () => go({ rows: limit * 2 });
    return [
      state().has("task") && el("p.notice", `This board lists no task called ${state().get("task")}.`),
      unlistedTasks(currentLanguage()),
      tasks.length ? table("Tasks", taskColumns(), tasks, { limit }) : emptyCard("No task matches."),
      tasks.length > limit &&
        el("button.button", { id: "more-tasks", onclick }, `Show more (${whole(tasks.length - limit)} left)`),
    ];
  },
};

const listedTasks = () => details.get(currentLanguage()).tasks;
const currentTask = () => listedTasks().find((task) => task.task_id === state().get("task"));

function matchingTasks() {
  const wanted = (state().get("find") ?? "").trim().toLowerCase();
  return listedTasks().filter((task) => `${task.task_id} ${task.repo}`.toLowerCase().includes(wanted));
}

/** A task's name, as a link if the page lists it. */
function taskLink(taskId) {
  const listed = listedTasks().some((task) => task.task_id === taskId);
  return listed ? link(toView("tasks", { language: currentLanguage(), task: taskId }), taskId) : taskId;
}

function unlistedTasks(language) {
  const [listed, all] = [details.get(language).tasks.length, boardOf(language).tasks];
  const text =
    `To stay small, this page lists ${whole(listed)} of ${counted(all, "task")}: those on which the solutions differ most. ` +
    "Every ratio and range rests on all of them, and `parsimony sql` has the rest.";
  return listed < all && el("p.notice", withCode(text));
}

function taskColumns() {
  const tasks = listedTasks();
  const solved = (task) => (task.resolved == null ? UNKNOWN : `${whole(task.resolved)} of ${whole(task.tried)}`);
  const ofSolved = { hint: "Net units of the solved, measured attempts", largestFirst: true };
  return [
    { key: "task", title: "Task", kind: "name", value: (task) => task.task_id, cell: (task) => taskLink(task.task_id) },
    tasks.some((task) => task.repo) && {
      key: "repo",
      title: "Repository",
      kind: "text",
      value: (task) => task.repo,
      cell: (task) => task.repo,
    },
    anyKnown(tasks, "resolved") && numberColumn("resolved", "Solved", whole, { cell: solved, largestFirst: true }),
    anyKnown(tasks, "human_net") && numberColumn("human_net", "Human fix", whole, { largestFirst: true }),
    ...(anyKnown(tasks, "median_net")
      ? [
          numberColumn("min_net", "Smallest", whole, ofSolved),
          numberColumn("median_net", "Median", tenths, ofSolved),
          numberColumn("max_net", "Largest", whole, ofSolved),
        ]
      : []),
  ];
}
