// Parses one file and walks it. The answer mirrors `Units` in base.py and `ItemList` in cuts.py.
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

module.exports = (ts, callPatterns) => {
  const K = ts.SyntaxKind;
  const kinds = require("./kinds.cjs")(ts);
  const names = require("./names.cjs")(ts, kinds);
  const roles = require("./roles.cjs")(ts, kinds, callPatterns);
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
      this.roles = [];
      this.bound = new Map(); // for a function or object that is given a name: that name, and the role around it
    }

    start(node) {
      return node.pos === node.end ? node.pos : ts.skipTrivia(this.file.text, node.pos, false, ts.isJsxText(node));
    }

    add(label, position, role) {
      this.found.labels.push(label);
      this.found.lines.push(this.lines.at(position));
      this.roles.push(role);
    }

    /**
     * `role` is the highest that the node's own units may have, and `inside` that for the statements of its bodies.
     * Returns whether the node is a definition.
     */
    visit(node, parent, depth, role, inside) {
      const { found } = this;
      const kind = node.kind;
      const first = found.labels.length;
      const title = names.naming[kind] ? this.titleOf(node, parent, inside) : "";
      const claim = Math.min(roles.roleOf(node), title ? roles.DEFINITIONS : roles.LOGIC);
      if (claim < role) role = claim;
      if (names.functionValues[kind]) inside = this.bound.get(node)?.inside ?? inside;
      else if (claim < inside && (!roles.headers[kind] || claim === roles.CHECKS)) inside = claim;

      const isUnit = !kinds.isTransparent(node, parent);
      if (isUnit) {
        found.nodes++;
        this.add(kinds.atomic[kind] ? `${kinds.names[kind]}\t${node.text}` : kinds.names[kind], this.start(node), role);
      }
      if (node.escapedText === "await") this.hasAwaitAsName = true;
      if (kind <= K.LastToken) return false;
      if (depth >= found.depth && (found.depth = depth + 1) > this.maxDepth) throw TOO_DEEP;
      if (kinds.isBranch(node)) found.complexity++;
      const tokens = this.visitChildren(node, parent, depth + 1, role, inside) + kinds.impliedTokens(node);
      if (isUnit && tokens) found.labels[first] += tokens;
      if (kinds.closers[kind]) this.add(BLOCK_END, node.end, role);
      if (!title) return false;
      found.definitions.push(["", first, found.labels.length, this.lines.at(this.start(node.name ?? node)), title]);
      return true;
    }

    /** What people call the function, class or type that the node defines. Empty if it defines none. */
    titleOf(node, parent, inside) {
      if (names.functionValues[node.kind]) return (!this.bound.has(node) && node.name?.text) || "";
      const value = names.boundValue(node);
      const isObject = value?.kind === K.ObjectLiteralExpression;
      const isNew = value && (isObject || names.functionValues[value.kind]) && !this.bound.has(value);
      if (!isNew && !names.declares(node)) return "";
      const holder = parent.kind === K.ObjectLiteralExpression && this.bound.get(parent)?.title;
      const title = [holder, names.ownTitle(node) || value?.name?.text].filter(Boolean).join(".");
      if (value) this.bound.set(value, { title, inside });
      return isObject ? "" : title || "default";
    }

    /** Returns the tokens that are folded into the node. */
    visitChildren(node, parent, depth, role, inside) {
      const field = kinds.itemFields[node.kind];
      let tokens = "";
      const one = (child) => {
        if (kinds.isFolded(child)) tokens += " " + (ts.tokenToString(child.kind) ?? kinds.names[child.kind]);
        else if (role !== inside && (roles.bodies[child.kind] || child === node.body)) {
          this.visit(child, node, depth, roles.blocks[child.kind] ? role : inside, inside);
        } else this.visit(child, node, depth, role, role);
      };
      ts.forEachChild(node, one, (children) => {
        if (field && children === node[field]) this.visitItems(children, node, parent, depth, inside, one);
        else for (const child of children) one(child);
      });
      return tokens;
    }

    visitItems(items, parent, outer, depth, role, fold) {
      const { found, lines } = this;
      const starts = [];
      const mark = (line) =>
        (!this.marked || this.marked.has(line)) &&
        starts.push([line, found.labels.length, found.nodes, found.complexity, found.definitions.length]);
      const markIfFirstOnLine = (position) => lines.begunAt(position) && mark(lines.at(position));

      // Only a class's members tell their context, so one of them must stay. So must one of a branch's statements,
      // which may make it a check.
      const isClass = ts.isClassLike(parent);
      if (!isClass && parent !== this.file && outer.kind !== K.IfStatement) mark(lines.at(items.pos));
      for (const item of items) {
        const position = this.start(item);
        if (position < item.end) markIfFirstOnLine(position);
        if (kinds.isFolded(item)) fold(item);
        else if (this.visit(item, parent, depth, role, role)) {
          found.definitions.at(-1)[0] = names.definedName(item, parent) ?? "";
        }
      }
      const end = parent === this.file ? parent.end : parent.end - 1;
      if (!ts.isCaseOrDefaultClause(parent)) markIfFirstOnLine(end);

      if (starts.length > 1 && !items.some(kinds.isFolded)) {
        // The flags tell whether `await` and `yield` are keywords here.
        const { flags } = (isClass && items[0]) || parent;
        const name = isClass ? parent.name?.text : this.bound.get(parent)?.title;
        found.lists.push([`${parent.kind} ${flags & ts.NodeFlags.ContextFlags} ${role} ${name}`, starts]);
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
      walk.visit(file, undefined, 0, roles.LOGIC, roles.LOGIC);
    } catch (error) {
      if (error === TOO_DEEP) return { tooDeep: true };
      throw error;
    }
    const [first] = program.getSyntacticDiagnostics(file);
    if (!first) return { ...walk.found, roles: walk.roles.join(""), ...(hasUnsettledAwait(walk) && { lists: [] }) };
    const line = lines.at(Math.max(0, Math.min(first.start, request.text.length - 1)));
    return { syntaxError: ts.flattenDiagnosticMessageText(first.messageText, " ").replace(/\.$/, ""), line };
  };
};
