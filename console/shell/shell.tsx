import { Activity, Compass, Inbox, Lock, LogOut, TriangleAlert, Workflow } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useRef } from "react";
import type { Identity } from "../../src/server/index.js";
import { useDecisions, useSessions } from "../api/queries.js";
import { saveToken, token } from "../api/token.js";
import { sentenceCase } from "../format.js";
import { awaits, InboxPage } from "../inbox/inbox-page.js";
import { hrefOf, type Route, useRoute } from "../route.js";
import { SessionListPage } from "../sessions/session-list-page.js";
import { SessionPage } from "../sessions/session-page.js";
import { Button } from "../ui/button.js";
import { Empty } from "../ui/feedback.js";
import { keepDraftsOf } from "../ui/form.js";
import { OverviewPage } from "../workflows/overview-page.js";
import { WorkflowListPage } from "../workflows/workflow-list-page.js";
import { WorkflowPage } from "../workflows/workflow-page.js";
import { Brand } from "./brand.js";
import { CrashBoundary } from "./crash-boundary.js";
import { ThemeSwitch } from "./theme.js";

const ATTENTION = { attention: "true" };
const MOST_COUNTED = 50;

const SECTIONS = [
  { name: "inbox", icon: Inbox, roles: ["approver", "viewer", "admin"] },
  { name: "sessions", icon: Activity, roles: ["caller", "approver", "viewer", "admin"] },
  { name: "attention", icon: TriangleAlert, roles: ["viewer", "admin"], href: hrefOf("sessions", ATTENTION) },
  { name: "workflows", icon: Workflow, roles: ["caller", "approver", "viewer", "admin"] },
];

export function Shell({ me }: { me: Identity }): ReactNode {
  const route = useRoute();
  // Before any form is drawn.
  useMemo(() => keepDraftsOf(me.name), [me.name]);
  const sections = SECTIONS.filter(({ roles }) => roles.includes(me.role));
  const section = route.section || sections[0]?.name;
  const page = section === "inbox" ? section : `${section} ${route.id} ${route.query.view}`;

  // A page that replaces another takes the focus, as it would after a load.
  const main = useRef<HTMLElement>(null);
  const shown = useRef(page);
  useEffect(() => {
    if (shown.current !== page) main.current?.focus();
    shown.current = page;
  }, [page]);

  return (
    <div className="shell">
      <header className="sidebar">
        <Button className="skip-link" onClick={() => main.current?.focus()}>
          Skip to the content
        </Button>
        <Brand />
        <nav className="nav" aria-label="Sections">
          {sections.map(({ name, icon: Icon, href = hrefOf(name) }) => (
            <a
              key={name}
              className="nav-link"
              href={href}
              aria-current={name === (route.query.attention ? "attention" : section) ? "page" : undefined}
            >
              <Icon />
              {sentenceCase(name)}
              {name === "inbox" && me.role !== "viewer" && <WaitingCount me={me} />}
              {name === "attention" && <AttentionCount />}
            </a>
          ))}
        </nav>
        <div className="account">
          <span className="account-name truncate" title={me.name}>
            {me.name}
          </span>
          <div className="account-actions row">
            <span className="account-role muted small">{sentenceCase(me.role)}</span>
            <span className="push" />
            <ThemeSwitch />
            {token.get() !== null && <Button variant="quiet" icon={LogOut} aria-label="Sign out" onClick={signOut} />}
          </div>
        </div>
      </header>
      <main key={page} ref={main} className="main" tabIndex={-1}>
        <CrashBoundary>{pageOf(section, route, me)}</CrashBoundary>
      </main>
    </div>
  );
}

function signOut(): void {
  keepDraftsOf("");
  saveToken(null);
}

function pageOf(section: string | undefined, { id, query }: Route, me: Identity): ReactNode {
  if (me.role === "user") {
    return (
      <Empty icon={Lock} title="The console is for staff">
        This token is a customer’s. Sign out, and use one of your own.
      </Empty>
    );
  }
  switch (section) {
    case "inbox":
      return <InboxPage me={me} selected={id} all={query.all !== undefined || me.role === "viewer"} />;
    case "sessions":
      return id ? <SessionPage id={id} query={query} me={me} /> : <SessionListPage query={query} me={me} />;
    case "workflows":
      if (id && query.view === "overview") return <OverviewPage slug={id} since={query.since} />;
      return id ? <WorkflowPage slug={id} query={query} me={me} /> : <WorkflowListPage me={me} />;
    default:
      return (
        <Empty icon={Compass} title="There is no such page">
          Check the address, or pick a section.
        </Empty>
      );
  }
}

function WaitingCount({ me }: { me: Identity }): ReactNode {
  const { data, hasNextPage } = useDecisions(false);
  return <Count count={data?.filter((decision) => awaits(decision, me)).length} more={hasNextPage} />;
}

function AttentionCount(): ReactNode {
  const { data } = useSessions({ ...ATTENTION, limit: MOST_COUNTED });
  return <Count count={data?.sessions.length} more={data?.next !== undefined} />;
}

function Count({ count, more }: { count?: number; more: boolean }): ReactNode {
  return count ? <span className="count">{more ? `${count}+` : count}</span> : null;
}
