import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, GitFork } from "lucide-react";
import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import type { StateType } from "../../src/server/index.js";
import { Button } from "../ui/button.js";
import type { LiveTimeline } from "./follow.js";
import { DraftRow, RowView } from "./row-view.js";
import type { Row } from "./rows.js";

const NEAR_END_PX = 80;

interface TimelineViewProps extends Pick<LiveTimeline, "draft" | "setback"> {
  rows: readonly Row[];
  stateTypes: ReadonlyMap<string, StateType>;
  running: boolean;
  /** A row to bring into view. A new object asks again. */
  reveal?: { index: number };
  onFork?(step: number): void;
}

/** Draws only the rows in view, so its cost does not grow with the session. It follows the end while the reader is there. */
export function TimelineView({
  rows,
  draft,
  setback,
  stateTypes,
  running,
  reveal,
  onFork,
}: TimelineViewProps): ReactNode {
  const scroller = useRef<HTMLElement>(null);
  const [expanded, setExpanded] = useState<Record<number, boolean>>({});
  // A row that is opened grows downwards, even at the end of the list.
  const [reading, setReading] = useState(false);
  const list = useVirtualizer({
    count: rows.length + (draft === undefined ? 0 : 1),
    getScrollElement: () => scroller.current,
    estimateSize: () => 34,
    overscan: 20,
    paddingStart: 6,
    paddingEnd: 14,
    anchorTo: reading ? "start" : "end",
    followOnAppend: true,
    scrollEndThreshold: NEAR_END_PX,
  });
  useLayoutEffect(() => {
    if (reveal) list.scrollToIndex(reveal.index, { align: "start" });
    else list.scrollToEnd();
  }, [list, reveal]);

  function toggle(index: number): void {
    setReading(!expanded[index]);
    setExpanded({ ...expanded, [index]: !expanded[index] });
  }

  return (
    <>
      <section
        ref={scroller}
        className="timeline"
        aria-label="Steps"
        onScroll={() => list.isAtEnd(NEAR_END_PX) && setReading(false)}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a list that scrolls must be in the keyboard's reach
        tabIndex={0}
      >
        <ol style={{ height: list.getTotalSize() }}>
          {list.getVirtualItems().map(({ index, start }) => {
            const row = rows[index];
            const opensStep = row && row.step !== rows[index - 1]?.step;
            return (
              <li
                key={index}
                ref={list.measureElement}
                data-index={index}
                className="timeline-row"
                style={{ top: start }}
              >
                {row ? (
                  <RowView
                    row={row}
                    stateTypes={stateTypes}
                    running={running}
                    expanded={expanded[index] ?? false}
                    onToggle={() => toggle(index)}
                  />
                ) : (
                  <DraftRow text={draft ?? ""} setback={setback} />
                )}
                {opensStep && <StepMark step={row.step} onFork={onFork} />}
              </li>
            );
          })}
        </ol>
      </section>
      {!list.isAtEnd(NEAR_END_PX) && (
        <Button className="to-latest" icon={ArrowDown} onClick={() => list.scrollToEnd()}>
          Latest
        </Button>
      )}
    </>
  );
}

function StepMark({ step, onFork }: { step: number; onFork?(step: number): void }): ReactNode {
  if (!onFork) return <span className="step-mark">{step}</span>;
  const label = `Fork from step ${step}`;
  return (
    <button type="button" className="step-mark" aria-label={label} title={label} onClick={() => onFork(step)}>
      <GitFork />
      {step}
    </button>
  );
}
