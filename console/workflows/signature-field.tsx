import type { ReactNode } from "react";
import type { SignatureEntry } from "../../src/server/index.js";
import { sentenceCase } from "../format.js";
import { type ControlProps, Field } from "../ui/field.js";
import { hintOf } from "./form-values.js";

const INPUT_TYPES = { email: "email", url: "url", phone: "tel" };

/** Its control's name in the form is `inputName(entry)`. */
export function SignatureField({ entry, error }: { entry: SignatureEntry; error?: string }): ReactNode {
  return (
    <Field label={sentenceCase(entry.name)} hint={hintOf(entry)} error={error}>
      {(control) => controlFor(entry, { ...control, name: inputName(entry) })}
    </Field>
  );
}

/** Apart from the form's own fields, whatever a variable is called. */
export function inputName({ name }: SignatureEntry): string {
  return `input:${name}`;
}

function controlFor(entry: SignatureEntry, control: ControlProps & { name: string }): ReactNode {
  const options =
    entry.type === "boolean"
      ? Object.entries({ true: "Yes", false: "No" })
      : entry.enum?.map((value) => [value, value]);
  if (options) {
    return (
      <select {...control}>
        <option value="">Choose…</option>
        {options.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    );
  }
  switch (entry.type) {
    case "file":
      return <input {...control} type="file" accept={entry.accept?.join(",")} />;
    case "array":
    case "object":
      return <textarea {...control} className="input code" rows={4} spellCheck={false} />;
    case "integer":
    case "number":
      return <input {...control} type="number" step={entry.type === "integer" ? 1 : "any"} />;
    case "date":
      return <input {...control} type="date" />;
    case "date-time":
      return <input {...control} type="datetime-local" />;
    default:
      if (entry.content) return <textarea {...control} rows={4} />;
      return <input {...control} type={entry.format ? INPUT_TYPES[entry.format] : "text"} />;
  }
}
