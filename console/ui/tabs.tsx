import { type KeyboardEvent, type ReactNode, useId } from "react";
import { amendRoute, useRoute } from "../route.js";

export interface Tab {
  name: string;
  count?: number;
  content: ReactNode;
}

interface TabsProps {
  label: string;
  tabs: Tab[];
}

/** The selected tab is the `tab` of the address, as its name in lower case. */
export function Tabs({ label, tabs }: TabsProps): ReactNode {
  const selected = useRoute().query.tab;
  const id = useId();
  const current = tabs.find(({ name }) => name.toLowerCase() === selected) ?? tabs[0];
  const index = current ? tabs.indexOf(current) : 0;

  function moveByKey(event: KeyboardEvent<HTMLElement>): void {
    const target = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    const button = event.currentTarget.querySelectorAll("button")[(target + tabs.length) % tabs.length];
    button?.focus();
    button?.click();
  }

  return (
    <>
      <div className="tabs" role="tablist" aria-label={label} onKeyDown={moveByKey}>
        {tabs.map((tab, position) => (
          <button
            key={tab.name}
            type="button"
            role="tab"
            className="tab"
            id={`${id}-${position}`}
            aria-selected={tab === current}
            aria-controls={id}
            tabIndex={tab === current ? 0 : -1}
            onClick={() => amendRoute({ tab: tab.name.toLowerCase() })}
          >
            {tab.name}
            {tab.count ? <span className="count">{tab.count}</span> : null}
          </button>
        ))}
      </div>
      <div
        key={current?.name}
        className="tab-panel"
        role="tabpanel"
        id={id}
        aria-labelledby={`${id}-${index}`}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a panel that scrolls must be in the keyboard's reach
        tabIndex={0}
      >
        {current?.content}
      </div>
    </>
  );
}
