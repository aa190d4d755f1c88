// Which nodes define something, and what it is called.
"use strict";

const EXPORTS = /^(module\.)?exports(\.|$)/;

module.exports = (ts, { kinds }) => {
  const K = ts.SyntaxKind;
  const declarations = kinds(`
    FunctionDeclaration MethodDeclaration GetAccessor SetAccessor ClassDeclaration InterfaceDeclaration
    TypeAliasDeclaration EnumDeclaration`);
  const functionValues = kinds("FunctionExpression ArrowFunction ClassExpression");
  const naming = kinds(`
    Constructor VariableDeclaration PropertyDeclaration PropertyAssignment VariableStatement ExpressionStatement
    ExportAssignment`).map((is, kind) => is | declarations[kind] | functionValues[kind]);
  const wrappers = kinds("ParenthesizedExpression AsExpression SatisfiesExpression");

  const nameIfFunction = (name, value) => (value && functionValues[value.kind] ? name?.text : undefined);

  /** The name of an item that defines a function, method, class or type, by declaring or by assigning it. */
  function definedName(item, parent) {
    switch (item.kind) {
      case K.Constructor:
        return parent.name?.text; // callers use the name of the class
      case K.PropertyDeclaration:
      case K.PropertyAssignment:
        return nameIfFunction(item.name, item.initializer);
      case K.VariableStatement: {
        const all = item.declarationList.declarations;
        return all.length === 1 ? nameIfFunction(all[0].name, all[0].initializer) : undefined;
      }
      case K.ExpressionStatement: {
        const { left, operatorToken, right } = item.expression;
        return operatorToken?.kind === K.EqualsToken ? nameIfFunction(left.name ?? left, right) : undefined;
      }
      default:
        return declarations[item.kind] ? item.name?.text : undefined;
    }
  }

  /** What a node binds to a name, if it does. */
  function boundValue(node) {
    let value;
    switch (node.kind) {
      case K.VariableDeclaration:
      case K.PropertyDeclaration:
      case K.PropertyAssignment:
        value = node.initializer;
        break;
      case K.VariableStatement: {
        const all = node.declarationList.declarations;
        value = all.length === 1 ? all[0].initializer : undefined;
        break;
      }
      case K.ExpressionStatement:
        value = node.expression.operatorToken?.kind === K.EqualsToken ? node.expression.right : undefined;
        break;
      case K.ExportAssignment:
        value = node.expression;
    }
    while (value && wrappers[value.kind]) value = value.expression;
    return value;
  }

  /** The names of `a.b.c`, as people would say them: `Cart.prototype.total` is `Cart.total`. */
  function spoken(node) {
    const names = [];
    for (node = node.kind === K.ComputedPropertyName ? node.expression : node; node; node = node.expression) {
      const name = (node.name ?? node.argumentExpression ?? node).text;
      if (name && name !== "prototype") names.push(name);
    }
    return names.reverse().join(".");
  }

  /** The name that a node declares or binds. It is empty for `export default` and `module.exports`. */
  function ownTitle(node) {
    if (node.kind === K.Constructor) return "constructor";
    if (node.kind === K.ExpressionStatement) return spoken(node.expression.left).replace(EXPORTS, "");
    const { name } = node.declarationList?.declarations[0] ?? node;
    return name ? spoken(name) : "";
  }

  return {
    definedName,
    boundValue,
    ownTitle,
    functionValues,
    naming,
    declares: (node) => declarations[node.kind] || node.kind === K.Constructor,
  };
};
