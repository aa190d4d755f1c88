// The role that each kind of node gives. The numbers are those of roles.py.
"use strict";

const [IMPORTS, TYPES, LOGGING, CHECKS, ERRORS, DEFINITIONS, BRANCHING, LOGIC] = [0, 1, 2, 3, 4, 5, 6, 7];

module.exports = (ts, { kinds }, patterns) => {
  const K = ts.SyntaxKind;
  const [logging, asserting] = patterns.map((pattern) => new RegExp(pattern, "i"));
  const leaving = kinds("ReturnStatement ThrowStatement");

  // The role of these stops at the statements of their bodies, unless it is CHECKS.
  const HEADERS = {
    [ERRORS]: "TryStatement",
    [DEFINITIONS]: `FunctionDeclaration MethodDeclaration Constructor GetAccessor SetAccessor ClassDeclaration`,
    [BRANCHING]: `IfStatement ForStatement ForInStatement ForOfStatement WhileStatement DoStatement SwitchStatement
      CaseClause DefaultClause`,
  };
  const WHOLES = {
    [IMPORTS]: "ImportDeclaration ImportEqualsDeclaration",
    [TYPES]: `InterfaceDeclaration TypeAliasDeclaration EnumDeclaration TypeParameter IndexSignature AnyKeyword
      BigIntKeyword BooleanKeyword NeverKeyword NumberKeyword ObjectKeyword StringKeyword SymbolKeyword
      UndefinedKeyword UnknownKeyword VoidKeyword`,
    [ERRORS]: "ThrowStatement CatchClause",
  };
  const fixed = new Uint8Array(K.Count).fill(LOGIC).fill(TYPES, K.FirstTypeNode, K.LastTypeNode + 1);
  for (const [role, list] of [...Object.entries(HEADERS), ...Object.entries(WHOLES)]) {
    kinds(list).forEach((is, kind) => is && (fixed[kind] = role));
  }

  function isRequire(value) {
    while (value?.kind === K.PropertyAccessExpression || value?.kind === K.CallExpression) {
      if (value.kind === K.CallExpression) return value.expression.escapedText === "require";
      value = value.expression;
    }
    return false;
  }

  function ofStatement({ expression }) {
    let part = expression.kind === K.AwaitExpression ? expression.expression : expression;
    if (part.kind !== K.CallExpression) return LOGIC;
    let callee = "";
    for (; part.kind === K.CallExpression || part.kind === K.PropertyAccessExpression; part = part.expression) {
      if (part.name) callee = `.${part.name.text.replace("#", "")}${callee}`;
    }
    callee = ((part.kind === K.Identifier ? part.text : "") + callee).slice(-200);
    return callee === "require" ? IMPORTS : logging.test(callee) ? LOGGING : asserting.test(callee) ? CHECKS : LOGIC;
  }

  function ofCondition({ thenStatement: body, elseStatement }) {
    if (body.kind === K.Block && body.statements.length === 1) body = body.statements[0];
    return !elseStatement && leaving[body.kind] ? CHECKS : BRANCHING;
  }

  function roleOf(node) {
    switch (node.kind) {
      case K.ExpressionStatement:
        return ofStatement(node);
      case K.IfStatement:
        return ofCondition(node);
      case K.VariableStatement:
        return node.declarationList.declarations.every((each) => isRequire(each.initializer)) ? IMPORTS : LOGIC;
      case K.ExportDeclaration:
        return node.moduleSpecifier ? IMPORTS : LOGIC;
      case K.FunctionDeclaration:
      case K.MethodDeclaration:
      case K.Constructor:
        return node.body ? DEFINITIONS : TYPES;
      default:
        return fixed[node.kind];
    }
  }

  const headers = kinds(Object.values(HEADERS).join(" "));
  const blocks = kinds("Block CaseBlock");
  const bodies = kinds("Block CaseBlock EmptyStatement FunctionDeclaration");
  bodies.fill(1, K.FirstStatement, K.LastStatement + 1);

  return { CHECKS, DEFINITIONS, LOGIC, roleOf, headers, blocks, bodies };
};
