// Tables. A column has a `title` and a `cell(row)`; with a `key` and a `value(row)` it sorts. Its `kind` gives its classes.

const collator = new Intl.Collator("en", { numeric: true });

const numberColumn = (key, title, format, more = {}) => ({
  key,
  title,
  kind: "number",
  value: (row) => row[key],
  cell: (row) => format(row[key]),
  ...more,
});

const textColumn = (key, title, more = {}) => numberColumn(key, title, (text) => text, { kind: "text", ...more });

const nameColumn = (more = {}) => ({
  key: "name",
  title: "Submission",
  kind: "name",
  value: (row) => labelOf(row.submission),
  cell: (row) => labelOf(row.submission),
  ...more,
});

/** Unknown values come last in either direction. `scope` starts the keys under which the URL keeps the order. */
function sortedRows(rows, columns, scope = "") {
  const column = columns.find(({ key }) => key && key === state().get(`${scope}sort`));
  if (!column) return rows;
  const direction = state().get(`${scope}order`) === "descending" ? -1 : 1;
  return [...rows].sort((first, second) => {
    const [a, b] = [column.value(first), column.value(second)];
    if (a == null || b == null) return (a == null) - (b == null);
    return direction * (typeof a === "string" ? collator.compare(a, b) : a - b);
  });
}

function headerCell({ key, title, kind, header, hint, largestFirst }, scope) {
  if (!key) return el(`th.${kind}`, { scope: "col", role: "columnheader", title: hint }, header ?? title);
  const active = state().get(`${scope}sort`) === key;
  const descending = state().get(`${scope}order`) === "descending";
  const onclick = () =>
    go({ [`${scope}sort`]: key, [`${scope}order`]: (active ? !descending : largestFirst) ? "descending" : null });
  const sort = active ? (descending ? "descending" : "ascending") : null;
  const button = el("button", { id: `sort-${key}`, onclick, title: hint }, title);
  return el(`th.sortable.${kind}`, { scope: "col", role: "columnheader", "aria-sort": sort }, button);
}

function bodyCell({ kind, title, cell }, row) {
  const content = cell(row);
  if (kind === "name") return el("th", { scope: "row", role: "rowheader" }, content);
  return el(`td.${kind}.${content === UNKNOWN ? "unknown" : ""}`, { role: "cell", "data-label": title }, content);
}

/** `classes(row)` styles a row, and `more(row)` puts something under it. The roles outlast the phone's layout. */
function table(label, allColumns, rows, { classes = () => [], more = () => null, limit = Infinity, scope = "" } = {}) {
  const columns = present(allColumns);
  const line = (row) => {
    const under = more(row);
    return [
      el(
        ["tr", ...present(classes(row))].join("."),
        { role: "row" },
        columns.map((column) => bodyCell(column, row)),
      ),
      under && el("tr.more", { role: "row" }, el("td", { role: "cell", colspan: columns.length }, under)),
    ];
  };
  const head = el(
    "thead",
    el(
      "tr",
      { role: "row" },
      columns.map((column) => headerCell(column, scope)),
    ),
  );
  const body = el("tbody", sortedRows(rows, columns, scope).slice(0, limit).map(line));
  return el("div.table", el("table", { role: "table", "aria-label": label }, head, body));
}

const anyKnown = (rows, key) => rows.some((row) => row[key] != null);
