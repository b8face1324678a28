/** The value of an expression made of decimal numbers, + - * / and brackets. */
export function calculate(expression) {
  const tokens = expression.match(/\d*\.?\d+|\S/g) ?? [];
  const take = (token) => tokens[0] === token && tokens.shift();

  function sum() {
    let value = product();
    while (["+", "-"].includes(tokens[0])) value += tokens.shift() === "+" ? product() : -product();
    return value;
  }

  function product() {
    let value = factor();
    while (["*", "/"].includes(tokens[0])) value = tokens.shift() === "*" ? value * factor() : value / factor();
    return value;
  }

  function factor() {
    if (take("-")) return -factor();
    if (!take("(")) return Number(tokens.shift());
    const value = sum();
    return take(")") ? value : Number.NaN;
  }

  const value = sum();
  if (tokens.length > 0 || !Number.isFinite(value)) throw new Error("The expression has no finite value.");
  return value;
}
