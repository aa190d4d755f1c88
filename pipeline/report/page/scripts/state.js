// What is shown is kept in the URL's fragment, so any view can be linked to and Back works.

const state = () => new URLSearchParams(location.hash.slice(1));

/** The state's value if it is one of the choices, or else the first of them. */
function chosen(key, choices) {
  const value = state().get(key);
  return choices.includes(value) ? value : choices[0];
}

/** The fragment after these changes. A list sets several values, and null or "" removes the key. */
function fragment(changes) {
  const next = state();
  for (const [key, value] of Object.entries(changes)) {
    next.delete(key);
    for (const item of present([value])) next.append(key, item);
  }
  return `#${next}`;
}

function go(changes) {
  history.pushState(null, "", fragment(changes));
  drawPage();
}

/** A change made while typing. It leaves the controls alone, and is no step for Back. */
function refine(changes) {
  history.replaceState(null, "", fragment(changes));
  drawView();
}

/** The changes that lead to a view, dropping what belonged to the last one. */
const toView = (view, changes = {}) => ({
  view,
  sort: null,
  order: null,
  open: null,
  task: null,
  rows: null,
  ...changes,
});

const link = (changes, ...children) => el("a", { href: fragment(changes) }, children);

/** Whether the filters let a submission through. They hide rows, and never change a figure. */
function passesFilters() {
  const words = (state().get("q") ?? "").toLowerCase().split(/\s+/);
  const tags = state()
    .getAll("tag")
    .filter((tag) => everyTag.includes(tag));
  return ({ submission }) => {
    const entry = submissions.get(submission);
    if (!entry) return true;
    const text = [entry.submission, entry.label, entry.harness, ...entry.tags].join(" ").toLowerCase();
    return words.every((word) => text.includes(word)) && tags.every((tag) => entry.tags.includes(tag));
  };
}

const everyTag = [...new Set(run.submissions.flatMap((entry) => entry.tags))].sort();
