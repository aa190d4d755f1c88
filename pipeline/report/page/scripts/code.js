// An attempt's changed lines, which a page holds only if it was written with --code.

/** Folded unless `open`. The lines are built when they are first shown. */
function changedLines({ code, submission }, task, open) {
  if (!code) return null;
  if (code.why_not) return withCode(`No code: ${code.why_not}`);
  if (!code.files.length) return null;
  const body = el("div");
  const command = explainCommand(submission ?? HUMAN, task);
  const leftOut =
    code.lines_left_out > 0 &&
    el("p", `The page leaves out ${counted(code.lines_left_out, "more line")}. `, command, " prints them all.");
  const ontoggle = () => body.hasChildNodes() || fill(body, code.files.map(diffOfFile), leftOut);
  return el("details.code", { open: open ? "" : null, ontoggle }, el("summary", "Changed lines"), body);
}

function diffOfFile({ path, lines }) {
  const row = ([sign, number, text, added, deleted, followsGap]) =>
    el(
      `div.${{ "+": "added", "-": "deleted" }[sign] ?? ""}.${followsGap ? "after-gap" : ""}`,
      el("span", number),
      el("b", present([added > 0 && signed(added), deleted > 0 && signed(-deleted)]).join(" ")),
      el("span", sign),
      el("code", text),
    );
  return el(
    "div.diff",
    { tabindex: 0 },
    el("div.path", el("span", "Line"), el("span", "Units"), el("span"), el("code", path)),
    lines.map(row),
  );
}

const explainCommand = (submission, task) =>
  el("code", `parsimony explain ${run.repeat.run} ${shellWord(submission)} ${shellWord(task.task_id)}`);

/** Why a task shows no code, and where to get it. */
function missingCode(task, submission) {
  const why = run.has_code
    ? `To stay small, this page leaves out the code of this ${taskNoun} (\`--max-code\`). `
    : "This page holds no code: `report --code` adds it. ";
  return !task.has_code && el("p.note", withCode(why), explainCommand(submission, task), " prints the changed lines.");
}
