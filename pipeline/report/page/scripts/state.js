// What is shown is kept in the URL's fragment, so any view can be linked to and Back works.

const state = () => new URLSearchParams(location.hash.slice(1));
let lastDrawn = state();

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
function toView(view, changes = {}) {
  const own = ["sort", "order", "attempt-sort", "attempt-order", "task", "rows", "find", "submission", "flag"];
  return { view, ...Object.fromEntries(own.map((key) => [key, null])), ...changes };
}

const link = (changes, ...children) => el("a", { href: fragment(changes) }, children);

/** Whether each word of the query is in one of the texts. Case and separators do not count: gpt-5 finds GPT_5. */
function matches(query, texts) {
  const plain = (text) => text.toLowerCase().replace(/[-_. ]/g, "");
  const text = plain(texts.join("\n"));
  return (query ?? "").split(/\s+/).every((word) => text.includes(plain(word)));
}

/** Whether the filters let a submission through. They hide rows, and never change a figure. */
function passesFilters() {
  const tags = state()
    .getAll("tag")
    .filter((tag) => everyTag.includes(tag));
  return ({ submission }) => {
    const entry = submissions.get(submission);
    if (!entry) return true;
    const texts = [entry.submission, entry.label, entry.harness, ...entry.tags];
    return matches(state().get("q"), texts) && tags.every((tag) => entry.tags.includes(tag));
  };
}

const everyTag = [...new Set(run.submissions.flatMap((entry) => entry.tags))].sort();
