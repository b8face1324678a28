import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { Button } from "./button.js";

interface DialogProps {
  title: string;
  description?: string;
  /** Takes nearly the whole window. */
  wide?: boolean;
  onClose(): void;
  children?: ReactNode;
}

/** A modal that is open while it is rendered. The browser holds the focus in it, and gives it back on closing. */
export function Dialog({ title, description, wide, onClose, children }: DialogProps): ReactNode {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>(".input")?.focus();
  }, []);
  return (
    <dialog ref={dialog} className={wide ? "dialog wide" : "dialog"} aria-labelledby={id} onClose={onClose}>
      <div className="stack">
        <header>
          <div className="row">
            <h2 id={id}>{title}</h2>
            <Button
              className="push"
              variant="quiet"
              icon={X}
              aria-label="Close"
              onClick={() => dialog.current?.close()}
            />
          </div>
          {description && <p className="muted">{description}</p>}
        </header>
        {children}
      </div>
    </dialog>
  );
}
