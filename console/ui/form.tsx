// Forms that keep what was typed in them until it has been sent. Text lasts as long as the browser's tab, and a chosen
// file until the next reload.
import { type ComponentProps, type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";

const DRAFT = "archmax.draft ";
const OWNER = "archmax.drafts-of";
/** Longer than the slowest double click. */
const ARMING_MS = 700;

const chosenFiles = new Map<string, Map<string, File>>();
const onShow = new Map<string, HTMLFormElement>();

interface FormProps extends Omit<ComponentProps<"form">, "onSubmit" | "ref"> {
  /** The name under which its fields are kept. Without one, nothing is. */
  draft?: string;
  /** Each time that this changes, the first field that is marked as invalid takes the focus. */
  error?: unknown;
  onSubmit?(values: FormData, form: HTMLFormElement): void;
}

export function Form({ draft, error, onSubmit, ...rest }: FormProps): ReactNode {
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    if (draft === undefined || !form.current) return;
    restore(draft, form.current);
    onShow.set(draft, form.current);
    return () => void onShow.delete(draft);
  }, [draft]);
  useEffect(() => {
    if (error) form.current?.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus();
  }, [error]);

  return (
    <form
      key={draft}
      ref={form}
      onInput={({ currentTarget }) => draft !== undefined && keep(draft, currentTarget)}
      onSubmit={(event) => {
        event.preventDefault();
        const { submitter } = event.nativeEvent as SubmitEvent;
        onSubmit?.(new FormData(event.currentTarget, submitter), event.currentTarget);
      }}
      {...rest}
    />
  );
}

/** A field's text without the spaces round it, or nothing if that leaves none. */
export function textIn(values: FormData, name: string): string | undefined {
  return String(values.get(name) ?? "").trim() || undefined;
}

export function forgetDraft(draft: string): void {
  sessionStorage.removeItem(DRAFT + draft);
  chosenFiles.delete(draft);
  onShow.get(draft)?.reset();
}

/** Forgets every draft unless this person typed them. */
export function keepDraftsOf(person: string): void {
  if (sessionStorage.getItem(OWNER) === person) return;
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(DRAFT)) sessionStorage.removeItem(key);
  chosenFiles.clear();
  sessionStorage.setItem(OWNER, person);
}

/** False for a moment after `subject` appears or changes, when a press was meant for whatever was there before. */
export function useArmed(subject = ""): boolean {
  const [armed, setArmed] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setArmed(subject), ARMING_MS);
    return () => clearTimeout(timer);
  }, [subject]);
  return armed === subject;
}

function keep(draft: string, form: HTMLFormElement): void {
  const texts = new Map<string, string>();
  const files = new Map<string, File>();
  for (const [name, value] of new FormData(form)) {
    if (typeof value === "string") texts.set(name, value);
    else if (value.name) files.set(name, value);
  }
  chosenFiles.set(draft, files);
  try {
    sessionStorage.setItem(DRAFT + draft, JSON.stringify([...texts]));
  } catch {
    // The browser's storage is full. An older draft must not come back in this one's place.
    sessionStorage.removeItem(DRAFT + draft);
  }
}

function restore(draft: string, form: HTMLFormElement): void {
  const texts = new Map<string, string>(JSON.parse(sessionStorage.getItem(DRAFT + draft) ?? "[]"));
  for (const field of form.querySelectorAll<HTMLInputElement>(":is(input, select, textarea)[name]")) {
    const [text, file] = [texts.get(field.name), chosenFiles.get(draft)?.get(field.name)];
    if (field.type === "checkbox") field.checked = text !== undefined;
    else if (field.type !== "file") field.value = text ?? field.value;
    else if (file) {
      const transfer = new DataTransfer();
      transfer.items.add(file);
      field.files = transfer.files;
    }
  }
}
