import type { Identifier, ImportDeclaration, Literal, Node, Program } from "acorn";
import { BoundedCache } from "../base/bounded-cache.js";
import { nodesOf, parseScript, toolCallsIn } from "../spec/script-source.js";

type Prepared = { code: string } | { problem: string; line: number };

const cache = new BoundedCache<Prepared>({ entries: 500, size: 16_000_000 });

/**
 * Rewrites a module as a global script with every line where it was. Imports are bound from the prelude's
 * `__archmax.carrier`, and the default export is left in `__archmax.exported`. For a REPL, top-level declarations
 * become `var`s, which last and can be declared again.
 */
export function prepareSource(source: string, isRepl: boolean): Prepared {
  const key = `${isRepl}:${source}`;
  let prepared = cache.get(key);
  if (!prepared) {
    const parsed = parseScript(source);
    prepared = "program" in parsed ? { code: new Rewrite(source, isRepl).of(parsed.program) } : parsed;
    cache.set(key, prepared, 2 * source.length);
  }
  return prepared;
}

class Rewrite {
  readonly #source: string;
  readonly #isRepl: boolean;
  readonly #edits: { start: number; end: number; text: string }[] = [];
  #defaultName: string | undefined;

  constructor(source: string, isRepl: boolean) {
    this.#source = source;
    this.#isRepl = isRepl;
  }

  of(program: Program): string {
    const { body } = program;
    // Imports are hoisted, but directives have to stay in front.
    const first = body.find((statement) => !("directive" in statement && statement.directive));
    const bindings = body.flatMap((statement) => (statement.type === "ImportDeclaration" ? bindingsOf(statement) : []));
    if (first && bindings.length > 0) this.#insert(first.start, `;var ${bindings.join(", ")};`);

    this.#markThrows(program);
    for (const { object, name } of toolCallsIn(program)) {
      this.#replace(object.start, object.end, `__archmax.having(tools, ${JSON.stringify(name)})`);
    }
    for (const statement of body) this.#statement(statement);
    this.#insert(this.#source.length, this.#defaultName ? `\n;__archmax.exported = [${this.#defaultName}];` : "");
    return this.#edited();
  }

  /** The line breaks of replaced text are kept. */
  #edited(): string {
    let code = "";
    let position = 0;
    for (const { start, end, text } of this.#edits.sort((a, b) => a.start - b.start || a.end - b.end)) {
      code += this.#source.slice(position, start) + text + this.#source.slice(start, end).replace(/[^\r\n]/g, "");
      position = end;
    }
    return code;
  }

  /** Passes what may not be an `Error` through `__archmax.thrown`, which notes the line. */
  #markThrows(program: Program): void {
    for (const node of nodesOf(program)) {
      if (node.type !== "ThrowStatement" || node.argument.type === "NewExpression") continue;
      this.#insert(node.argument.start, " __archmax.thrown((");
      this.#insert(node.argument.end, "))");
    }
  }

  #statement(statement: Program["body"][number]): void {
    switch (statement.type) {
      case "ImportDeclaration":
      case "ExportAllDeclaration":
        this.#replace(statement.start, statement.end, ";");
        break;
      case "ExportNamedDeclaration": {
        const { declaration, specifiers, source } = statement;
        this.#replace(statement.start, declaration?.start ?? statement.end, ";");
        if (declaration) this.#statement(declaration);
        const exported = specifiers.find((specifier) => nameOf(specifier.exported) === "default");
        if (exported) this.#defaultName = source ? carried(exported.local) : nameOf(exported.local);
        break;
      }
      case "ExportDefaultDeclaration": {
        const { declaration } = statement;
        if ((declaration.type === "FunctionDeclaration" || declaration.type === "ClassDeclaration") && declaration.id) {
          this.#replace(statement.start, declaration.start, ";");
          this.#statement(declaration);
          this.#defaultName = declaration.id.name;
        } else this.#defaultExpression(statement, declaration);
        break;
      }
      case "VariableDeclaration":
        if (!this.#isRepl || (statement.kind !== "const" && statement.kind !== "let")) break;
        this.#replace(statement.start, statement.start + statement.kind.length, "var");
        for (const { init, end } of statement.declarations) if (!init) this.#insert(end, " = void 0");
        this.#insert(statement.end, ";");
        break;
      case "ClassDeclaration":
        if (!this.#isRepl) break;
        this.#insert(statement.start, `var ${statement.id.name} = `);
        this.#insert(statement.end, ";");
        break;
    }
  }

  /** The expression's node leaves out any parentheses around it, so those are replaced too. */
  #defaultExpression(statement: Node, expression: Node): void {
    this.#replace(statement.start, expression.start, ";__archmax.exported = [(");
    this.#replace(expression.end, statement.end, ")];");
  }

  #insert(position: number, text: string): void {
    this.#replace(position, position, text);
  }

  #replace(start: number, end: number, text: string): void {
    this.#edits.push({ start, end, text });
  }
}

function bindingsOf({ specifiers }: ImportDeclaration): string[] {
  return specifiers.map((specifier) => {
    const value = specifier.type === "ImportSpecifier" ? carried(specifier.imported) : "__archmax.carrier";
    return `${specifier.local.name} = ${value}`;
  });
}

function carried(name: Identifier | Literal): string {
  return `__archmax.carrier[${JSON.stringify(nameOf(name))}]`;
}

function nameOf(name: Identifier | Literal): string {
  return name.type === "Identifier" ? name.name : String(name.value);
}
