// The switches and filters above a view. One with nothing to choose is left out.

const VARIANTS = {
  peers: "Against peers",
  human: "Against the human fix",
  strict: "Strict",
  guarded: "Guarded",
  upstream: "Like upstream",
};

const field = (label, control) => el("div.field", el("label", { for: control.id }, label), control);

function select(label, key, choices, current, name = String, changes = (value) => ({ [key]: value })) {
  if (choices.length < 2) return null;
  const options = choices.map((value) => el("option", { value, selected: value === current ? "" : null }, name(value)));
  const onchange = (event) => go(changes(choices[event.target.selectedIndex]));
  return field(label, el("select", { id: `choose-${key}`, onchange }, options));
}

function search(label, key, placeholder) {
  const oninput = (event) => refine({ [key]: event.target.value, rows: null });
  const value = state().get(key);
  return field(
    label,
    el("input", { id: `search-${key}`, type: "search", placeholder, value, oninput, autocomplete: "off" }),
  );
}

const currentLanguage = (choices = languages) => chosen("language", choices);
const languageSwitch = (choices = languages) =>
  select("Language", "language", choices, currentLanguage(choices), languageName);

/** A board with too few submissions for a peer ratio opens on the human baseline. */
function currentVariant(language, names = Object.keys(run.rankings)) {
  const hasRatios = (name) => onBoard(run.rankings[name], language).some((row) => row.ratio != null);
  return chosen("variant", [...names.filter(hasRatios), ...names]);
}

function variantSwitch(language, names = Object.keys(run.rankings)) {
  return select("Ranking", "variant", names, currentVariant(language, names), (name) => VARIANTS[name]);
}

function submissionFilters() {
  return [submissions.size > 1 && search("Filter", "q", "Name or tag"), everyTag.length > 0 && tagFilter()];
}

function tagFilter() {
  const active = state().getAll("tag");
  const button = (tag, at) => {
    const pressed = active.includes(tag);
    const onclick = () => go({ tag: pressed ? active.filter((other) => other !== tag) : [...active, tag] });
    return el("button.button", { id: `tag-${at}`, "aria-pressed": String(pressed), onclick }, tag);
  };
  return el("div.field.wide", el("div.tags", { role: "group", "aria-label": "Tags" }, everyTag.map(button)));
}

function hiddenByFilters(shown, all) {
  const text = `The filter hides ${whole(all.length - shown.length)} of ${counted(all.length, "row")}. No figure changes.`;
  return (
    shown.length < all.length && el("p.note", { role: "status" }, text, " ", link({ q: null, tag: null }, "Show all"))
  );
}
