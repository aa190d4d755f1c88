// The figures that the page was written with. They arrive rounded as the commands print them.

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const run = JSON.parse(byId("summary").textContent);
const details = new Map((await unpack(byId("details").textContent)).map((board) => [board.language, board]));
const submissions = new Map(run.submissions.map((entry) => [entry.submission, entry]));
const languages = run.boards.map((board) => board.language);
const isHistory = run.kind === "history";
const ALL_LANGUAGES = "all";

/** A reference patch has no submission. */
const labelOf = (name) => (name === null ? "Human fix" : (submissions.get(name)?.label ?? name));
const onBoard = (rows, language) => rows.filter((row) => row.language === language);
const boardOf = (language) => run.boards.find((board) => board.language === language);
