import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

interface ButtonProps extends ComponentProps<"button"> {
  variant?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** Shows a spinner and ignores presses. Unlike `disabled`, it keeps the keyboard's focus. */
  busy?: boolean;
  /** The same, without the spinner. */
  unready?: boolean;
}

export function Button(props: ButtonProps): ReactNode {
  const { variant, icon: Icon, busy, unready, children, className, onClick, ...rest } = props;
  return (
    <button
      type="button"
      className={["button", variant, !children && "icon-only", className].filter(Boolean).join(" ")}
      title={rest["aria-label"]}
      aria-disabled={busy || unready || undefined}
      onClick={busy || unready ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}
