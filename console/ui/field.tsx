import { type ReactNode, useId } from "react";

export interface ControlProps {
  id: string;
  className: string;
  "aria-invalid": boolean;
  "aria-describedby": string;
}

interface FieldProps {
  label: string;
  optional?: boolean;
  hint?: string;
  error?: string;
  children(control: ControlProps): ReactNode;
}

export function Field({ label, optional, hint, error, children }: FieldProps): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label className="field-label" htmlFor={id}>
        {label}
        {optional && <span className="muted"> optional</span>}
      </label>
      {children({ id, className: "input", "aria-invalid": error !== undefined, "aria-describedby": `${id}-help` })}
      <div id={`${id}-help`} hidden={!error && !hint}>
        {error && <p className="field-error verbatim">{error}</p>}
        {hint && <p className="muted small">{hint}</p>}
      </div>
    </div>
  );
}
