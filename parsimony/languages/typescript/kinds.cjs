// What each kind of node counts as.
"use strict";

module.exports = (ts) => {
  const K = ts.SyntaxKind;
  const names = [];
  for (const [name, kind] of Object.entries(K)) {
    if (typeof kind === "number") names[kind] ??= name; // later names are aliases, such as FirstStatement
  }

  /** A table, by kind, of whether it is one of these. */
  function kinds(list) {
    const table = new Uint8Array(K.Count);
    for (const name of list.trim().split(/\s+/)) table[K[name]] = 1;
    return table;
  }

  const atomic = kinds(`
    Identifier PrivateIdentifier StringLiteral NumericLiteral BigIntLiteral RegularExpressionLiteral
    NoSubstitutionTemplateLiteral TemplateHead TemplateMiddle TemplateTail JsxText`);
  const unitKeywords = kinds(`
    TrueKeyword FalseKeyword NullKeyword ThisKeyword SuperKeyword AnyKeyword BigIntKeyword BooleanKeyword
    IntrinsicKeyword NeverKeyword NumberKeyword ObjectKeyword StringKeyword SymbolKeyword UndefinedKeyword
    UnknownKeyword VoidKeyword`);
  const transparent = kinds(`
    SourceFile ExpressionStatement ParenthesizedExpression ParenthesizedType TemplateSpan TemplateLiteralTypeSpan
    ImportClause NamedImports NamedExports JsxExpression CaseBlock`);
  const closers = kinds("Block ModuleBlock CaseBlock ClassDeclaration ClassExpression");
  const branches = kinds(`
    FunctionDeclaration FunctionExpression ArrowFunction MethodDeclaration Constructor GetAccessor SetAccessor
    IfStatement ForStatement ForInStatement ForOfStatement WhileStatement DoStatement ConditionalExpression
    CaseClause CatchClause`);
  const branchOperators = kinds("AmpersandAmpersandToken BarBarToken");

  const itemFields = [];
  for (const [field, list] of Object.entries({
    statements: "SourceFile Block ModuleBlock CaseClause DefaultClause",
    members: "ClassDeclaration ClassExpression InterfaceDeclaration TypeLiteral EnumDeclaration",
    clauses: "CaseBlock",
    properties: "ObjectLiteralExpression",
    elements: "ArrayLiteralExpression NamedImports NamedExports",
  })) {
    for (const name of list.split(" ")) itemFields[K[name]] = field;
  }

  function declarationKeyword(list) {
    const { Let, Const, Using, AwaitUsing, BlockScoped } = ts.NodeFlags;
    const scoped = list.flags & BlockScoped;
    if (scoped === Let) return " let";
    if (scoped === Const) return " const";
    if (scoped === Using) return " using";
    return scoped === AwaitUsing ? " await using" : " var";
  }

  /** What is folded into a node although the parser keeps it in a field, not as a child. */
  function impliedTokens(node) {
    switch (node.kind) {
      case K.PrefixUnaryExpression:
      case K.PostfixUnaryExpression:
      case K.TypeOperator:
        return " " + ts.tokenToString(node.operator);
      case K.HeritageClause:
        return " " + ts.tokenToString(node.token);
      case K.MetaProperty:
        return " " + ts.tokenToString(node.keywordToken);
      case K.VariableStatement:
        return declarationKeyword(node.declarationList);
      case K.VariableDeclarationList:
        return declarationKeyword(node);
      case K.ImportDeclaration:
        return node.importClause?.isTypeOnly ? " type" : "";
      case K.ImportSpecifier:
      case K.ImportEqualsDeclaration:
      case K.ExportSpecifier:
      case K.ExportDeclaration:
        return node.isTypeOnly ? " type" : "";
      case K.ExportAssignment:
        return node.isExportEquals ? " =" : "";
      default:
        return "";
    }
  }

  return {
    kinds,
    names,
    atomic,
    closers,
    itemFields,
    impliedTokens,
    isFolded: ({ kind }) => kind <= K.LastToken && !atomic[kind] && !unitKeywords[kind],
    isBranch: (node) =>
      branches[node.kind] || (node.kind === K.BinaryExpression && branchOperators[node.operatorToken.kind]),
    isTransparent: (node, parent) =>
      transparent[node.kind] ||
      (node.kind === K.VariableDeclarationList && parent.kind === K.VariableStatement) ||
      (node.kind === K.JsxText && node.containsOnlyTriviaWhiteSpaces),
  };
};
