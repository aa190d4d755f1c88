// Parses one file and walks it. The answer mirrors `Units` in base.py and `ItemList` in incremental.py.
"use strict";

const BLOCK_END = "block end";
const TOO_DEEP = Symbol("too deep");

/** Lines end at LF only, as in a patch. */
class Lines {
  constructor(text) {
    this.text = text;
    this.starts = [0];
    for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) this.starts.push(at + 1);
    this.starts.push(text.length + 1);
    this.line = 1;
  }

  /** From 1. A walk asks in nearly rising order, so the search starts at the last answer. */
  at(position) {
    while (position >= this.starts[this.line]) this.line++;
    while (position < this.starts[this.line - 1]) this.line--;
    return this.line;
  }

  begunAt(position) {
    while (position > 0 && (this.text[position - 1] === " " || this.text[position - 1] === "\t")) position--;
    return position === 0 || this.text[position - 1] === "\n";
  }
}

module.exports = (ts) => {
  const roles = require("./roles.cjs")(ts);
  const OPTIONS = { languageVersion: ts.ScriptTarget.Latest, jsDocParsingMode: ts.JSDocParsingMode.ParseNone };

  // A program gives the syntactic diagnostics of any file, so one with no files, which reads none, serves for all.
  const program = ts.createProgram([], { allowJs: true, noLib: true, noResolve: true, types: [] }, {
    getSourceFile: () => undefined,
    getDefaultLibFileName: () => "lib.d.ts",
    getCurrentDirectory: () => "/",
    getCanonicalFileName: (name) => name,
    useCaseSensitiveFileNames: () => true,
    fileExists: () => false,
    readFile: () => undefined,
  });

  class Walk {
    constructor(file, lines, marked, maxDepth) {
      Object.assign(this, { file, lines, maxDepth, hasAwaitAsName: false, marked: marked && new Set(marked) });
      this.found = { labels: [], lines: [], nodes: 0, complexity: 0, definitions: [], lists: [], depth: 0 };
    }

    start(node) {
      return node.pos === node.end ? node.pos : ts.skipTrivia(this.file.text, node.pos, false, ts.isJsxText(node));
    }

    add(label, position) {
      this.found.labels.push(label);
      this.found.lines.push(this.lines.at(position));
    }

    visit(node, parent, depth) {
      const { found } = this;
      const kind = node.kind;
      const unit = roles.isTransparent(node, parent) ? -1 : found.labels.length;
      if (unit >= 0) {
        found.nodes++;
        this.add(roles.atomic[kind] ? `${roles.names[kind]}\t${node.text}` : roles.names[kind], this.start(node));
      }
      if (node.escapedText === "await") this.hasAwaitAsName = true;
      if (kind <= ts.SyntaxKind.LastToken) return;
      if (depth >= found.depth && (found.depth = depth + 1) > this.maxDepth) throw TOO_DEEP;
      if (roles.isBranch(node)) found.complexity++;
      const tokens = this.visitChildren(node, depth + 1) + roles.impliedTokens(node);
      if (unit >= 0 && tokens) found.labels[unit] += tokens;
      if (roles.closers[kind]) this.add(BLOCK_END, node.end);
    }

    /** Returns the tokens that are folded into the node. */
    visitChildren(node, depth) {
      const field = roles.itemFields[node.kind];
      let tokens = "";
      const one = (child) => {
        if (roles.isFolded(child)) tokens += " " + (ts.tokenToString(child.kind) ?? roles.names[child.kind]);
        else this.visit(child, node, depth);
      };
      ts.forEachChild(node, one, (children) => {
        if (field && children === node[field]) this.visitItems(children, node, one);
        else for (const child of children) one(child);
      });
      return tokens;
    }

    visitItems(items, parent, visit) {
      const { found, lines } = this;
      const starts = [];
      const mark = (line) =>
        (!this.marked || this.marked.has(line)) &&
        starts.push([line, found.labels.length, found.nodes, found.complexity, found.definitions.length]);
      const markIfFirstOnLine = (position) => lines.begunAt(position) && mark(lines.at(position));

      // Only a class's members tell their context, so one of them must stay.
      const isClass = ts.isClassLike(parent);
      if (!isClass && parent !== this.file) mark(lines.at(items.pos));
      for (const item of items) {
        const [first, position] = [found.labels.length, this.start(item)];
        if (position < item.end) markIfFirstOnLine(position);
        visit(item);
        const name = roles.definedName(item, parent);
        if (name) found.definitions.push([name, first, found.labels.length, lines.at(this.start(item.name ?? item))]);
      }
      const end = parent === this.file ? parent.end : parent.end - 1;
      if (!ts.isCaseOrDefaultClause(parent)) markIfFirstOnLine(end);

      if (starts.length > 1 && !items.some(roles.isFolded)) {
        // The flags tell whether `await` and `yield` are keywords here.
        const { flags } = (isClass && items[0]) || parent;
        found.lists.push([`${parent.kind} ${flags & ts.NodeFlags.ContextFlags}`, starts]);
      }
    }
  }

  /** At a module's top level `await` is no name, so an edit far away can change it: an import, or a function's head. */
  function hasUnsettledAwait({ hasAwaitAsName, file }) {
    return hasAwaitAsName || file.statements.some((item) => item.flags & ts.NodeFlags.AwaitContext);
  }

  return function read(request) {
    let file;
    try {
      file = ts.createSourceFile(`/file.${request.extension}`, request.text, OPTIONS);
    } catch (error) {
      if (error instanceof RangeError) throw error; // a limit, not a mistake in the text
      // Some mistakes trip one of the parser's assertions, which tell no position.
      return { spent: true, syntaxError: "invalid syntax, on which the parser gave up", line: null };
    }
    const lines = new Lines(request.text);
    const walk = new Walk(file, lines, request.marked, request.maxDepth);
    try {
      // Depth comes before syntax, as it does when the parser's own stack overflows.
      walk.visit(file, undefined, 0);
    } catch (error) {
      if (error === TOO_DEEP) return { tooDeep: true };
      throw error;
    }
    const [first] = program.getSyntacticDiagnostics(file);
    if (!first) return hasUnsettledAwait(walk) ? { ...walk.found, lists: [] } : walk.found;
    const line = lines.at(Math.max(0, Math.min(first.start, request.text.length - 1)));
    return { syntaxError: ts.flattenDiagnosticMessageText(first.messageText, " ").replace(/\.$/, ""), line };
  };
};
