// Draws the page from the state in the URL, and again whenever that changes.

const darkByDefault = matchMedia("(prefers-color-scheme: dark)");

function offeredViews() {
  const [hasRows, hasAttempts] = [languages.length > 0, run.coverage.some((row) => row.submission !== null)];
  const ofBenchmark = {
    ranking: rankingView,
    submission: hasAttempts && submissionView,
    tradeoff: hasAttempts && tradeoffView,
    tasks: hasRows && tasksView,
    flags: raisedFlags(run.coverage).length > 0 && flagsView,
    compare: hasAttempts && submissions.size > 1 && compareView,
  };
  const ofHistory = { distribution: distributionView, changes: hasRows && changesView, trend: trendView };
  const views = { ...(isHistory ? ofHistory : ofBenchmark), coverage: hasRows && coverageView, about: aboutView };
  return new Map(Object.entries(views).filter(([, view]) => view));
}

const views = offeredViews();
const currentView = () => chosen("view", [...views.keys()]);

function drawView() {
  const tab = ([name, { title }]) =>
    el(
      "a",
      { id: `view-${name}`, href: fragment(toView(name)), "aria-current": name === currentView() ? "page" : null },
      title,
    );
  fill(byId("views"), [...views].map(tab));
  fill(byId("view"), views.get(currentView()).body());
  drawCharts();
  lastDrawn = state();
}

/** Everything is rebuilt, so the focus is handed to the element that has the same id. */
function drawPage() {
  const focused = document.activeElement;
  const moved = ["view", "task"].some((key) => lastDrawn.get(key) !== state().get(key));
  drawTheme();
  fill(byId("controls"), views.get(currentView()).controls());
  drawView();
  if (focused.isConnected && !moved) return;
  const successor = focused.id && byId(focused.id);
  if (successor) successor.focus({ preventScroll: true });
  else (document.querySelector(".place a") ?? byId("task-title") ?? byId(`view-${currentView()}`)).focus();
}

function drawTheme() {
  const [usual, other] = darkByDefault.matches ? ["dark", "light"] : ["light", "dark"];
  const theme = chosen("theme", [usual, other]);
  const next = theme === usual ? other : usual;
  document.documentElement.dataset.theme = theme;
  const onclick = () => go({ theme: next === usual ? null : next });
  fill(byId("theme"), el("button", { id: "switch-theme", onclick }, `${capital(next)} theme`));
}

function lede() {
  const where = languages.length === 1 ? languageName(languages[0]) : counted(languages.length, "language");
  if (isHistory)
    return `How much code did each model add to this repository? ${counted(run.history.changes, "accepted change")} in ${where}.`;
  const size = `${counted(submissions.size, "submission")} on ${counted(total(run.boards, "tasks"), "task")} in ${where}`;
  return `How much code does each agent add to solve the same task? ${size}.`;
}

function drawFrame() {
  const notices = present([run.notices, run.history?.caution]);
  fill(byId("lede"), lede());
  fill(
    byId("notices"),
    notices.map((text, at) => el(`p.notice.${at === 0 && !run.complete ? "alarm" : ""}`, text)),
  );
  fill(byId("footer"), el("p", "Measured with Parsimony. Run digest ", el("code", run.digest)));
}

drawFrame();
drawPage();
addEventListener("popstate", drawPage); // unlike hashchange, it comes before the browser restores the scroll position
darkByDefault.addEventListener("change", drawPage);
