import { ChevronLeft } from "lucide-react";
import type { ReactNode } from "react";

/** Where styles/shell.css puts two panes side by side. */
export function hasTwoPanes(): boolean {
  return matchMedia("(width >= 1000px)").matches;
}

interface PageHeaderProps {
  title: string;
  back?: { href: string; label: string };
  badge?: ReactNode;
  /** The line under the title. */
  children?: ReactNode;
  actions?: ReactNode;
}

export function PageHeader({ title, back, badge, children, actions }: PageHeaderProps): ReactNode {
  return (
    <header className="page-header">
      <title>{`${title} · archmax`}</title>
      <div className="page-heading">
        {back && <BackLink {...back} />}
        <div className="row wrap">
          <h1>{title}</h1>
          {badge}
        </div>
        <div className="muted">{children}</div>
      </div>
      {actions && <div className="row wrap">{actions}</div>}
    </header>
  );
}

export function BackLink({ href, label }: { href: string; label: string }): ReactNode {
  return (
    <a className="back row" href={href}>
      <ChevronLeft />
      {label}
    </a>
  );
}

export function Section({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <section className="stack tight">
      <h3 className="section-title">{title}</h3>
      {children}
    </section>
  );
}
