import type { ReactNode } from "react";
import type { SignatureEntry } from "../../src/server/index.js";
import { sentenceCase } from "../format.js";
import { type ControlProps, Field } from "./field.js";
import { controlName, hintOf, mayBeEmpty } from "./form-values.js";

const INPUT_TYPES = { email: "email", url: "url", phone: "tel" };

interface SignatureFieldProps {
  entry: SignatureEntry;
  optional?: boolean;
  initial?: string;
  error?: string;
}

export function SignatureField({ entry, optional, initial, error }: SignatureFieldProps): ReactNode {
  return (
    <Field label={sentenceCase(entry.name)} optional={optional} hint={hintOf(entry)} error={error}>
      {(control) => (
        <div className="controls">
          {controlFor(entry, { ...control, name: controlName(entry), defaultValue: initial })}
          {entry.type === "date-time" && (
            <select className="input" name={controlName(entry, "zone")} aria-label="Time zone">
              <option value="local">{Intl.DateTimeFormat().resolvedOptions().timeZone} (yours)</option>
              <option>UTC</option>
            </select>
          )}
          {mayBeEmpty(entry) && (
            <label className="send-empty row small muted">
              <input type="checkbox" name={controlName(entry, "empty")} />
              Send it as empty text
            </label>
          )}
        </div>
      )}
    </Field>
  );
}

function controlFor(entry: SignatureEntry, control: ControlProps & { name: string; defaultValue?: string }): ReactNode {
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
      // A browser's own number field drops the characters that it does not expect, so that `12,50` becomes 1250.
      return <input {...control} inputMode={Number(entry.minimum) >= 0 ? "decimal" : "text"} autoComplete="off" />;
    case "date":
      return <input {...control} type="date" />;
    case "date-time":
      return <input {...control} type="datetime-local" />;
    default:
      // The placeholder lets the styles tell when it is blank.
      if (entry.content) return <textarea {...control} rows={4} placeholder=" " />;
      return <input {...control} type={entry.format ? INPUT_TYPES[entry.format] : "text"} placeholder=" " />;
  }
}
