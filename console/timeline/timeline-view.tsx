import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, GitFork } from "lucide-react";
import { type ReactNode, type RefObject, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import type { StateType } from "../../src/server/index.js";
import { Button } from "../ui/button.js";
import { Moment } from "../ui/time.js";
import type { LiveTimeline } from "./follow.js";
import { DraftRow, RowView } from "./row-view.js";
import type { Row } from "./rows.js";

const ROW_PX = 40;
const NEAR_END_PX = 24;
const GESTURES = ["wheel", "touchmove", "keydown", "pointerdown"];
const GESTURE_MS = 1_000;

interface TimelineViewProps extends Pick<LiveTimeline, "draft" | "setback"> {
  rows: readonly Row[];
  stateTypes: ReadonlyMap<string, StateType>;
  running: boolean;
  /** The state whose last visit to bring into view, and a count that rises to ask for it again. */
  state?: string;
  picks: number;
  onFork?(step: number): void;
}

/** Draws only the rows in view, so its cost does not grow with the session. It follows the end while the reader is there. */
export function TimelineView({
  rows,
  draft,
  setback,
  stateTypes,
  running,
  state,
  picks,
  onFork,
}: TimelineViewProps): ReactNode {
  const scroller = useRef<HTMLElement>(null);
  const [expanded, setExpanded] = useState<Record<number, boolean>>({});
  const [following, setFollowing] = useFollowing(
    scroller,
    !rows.some((row) => row.kind === "state" && row.state === state),
  );
  const list = useVirtualizer({
    count: rows.length + (draft === undefined ? 0 : 1),
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_PX,
    // It opens at its end, so the first rows are never drawn only to be scrolled past.
    initialOffset: () => (following ? rows.length * ROW_PX : 0),
    overscan: 8,
    paddingStart: 6,
    paddingEnd: 14,
  });
  // It would keep the place that it last saw, and so pull the list back from its end.
  list.shouldAdjustScrollPositionOnItemSizeChange = following ? () => false : undefined;
  const reveal = useEffectEvent(() => {
    const index = rows.findLastIndex((row) => row.kind === "state" && row.state === state);
    if (index < 0) return;
    setFollowing(false);
    list.scrollToIndex(index, { align: "start" });
  });
  useLayoutEffect(() => {
    if (state !== undefined || picks > 0) reveal();
  }, [state, picks]);

  function toggle(index: number): void {
    // A row that is opened grows downwards, even at the end of the list.
    if (!expanded[index]) setFollowing(false);
    setExpanded({ ...expanded, [index]: !expanded[index] });
  }

  return (
    <>
      <section
        ref={scroller}
        className="timeline"
        aria-label="Steps"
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
                {opensStep && (
                  <div className="row-margin">
                    <Moment at={row.ts} />
                    <StepMark step={row.step} onFork={onFork} />
                  </div>
                )}
              </li>
            );
          })}
        </ol>
      </section>
      {!following && !list.isAtEnd(NEAR_END_PX) && (
        <Button className="to-latest" icon={ArrowDown} onClick={() => setFollowing(true)}>
          Latest
        </Button>
      )}
    </>
  );
}

/**
 * Keeps a list at its end however it, or the room for it, grows and shrinks. A move upwards stops it if the reader has
 * just touched the list, or if no change of size explains the move. Coming back to the end starts it again.
 */
function useFollowing(
  scroller: RefObject<HTMLElement | null>,
  atFirst: boolean,
): [boolean, (following: boolean) => void] {
  const [following, setFollowing] = useState(atFirst);
  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement;
    const place = () => ({ top: element.scrollTop, end: element.scrollHeight - element.clientHeight });
    let before = place();
    let held = following;
    let touchedAt = 0;
    function hold(): void {
      if (held) element.scrollTop = element.scrollHeight;
      before = place();
    }
    function onScroll(): void {
      const { top, end } = place();
      const isAway = end - top > NEAR_END_PX;
      const isReaders = end === before.end || Date.now() - touchedAt < GESTURE_MS;
      if (isAway && top < before.top && isReaders) held = false;
      else if (!isAway && top > before.top) held = true;
      before = { top, end };
      setFollowing(held);
    }
    const observer = new ResizeObserver(hold);
    for (const box of [element, ...element.children]) observer.observe(box);
    const listening = new AbortController();
    const options = { passive: true, signal: listening.signal };
    element.addEventListener("scroll", onScroll, options);
    for (const gesture of GESTURES) element.addEventListener(gesture, () => (touchedAt = Date.now()), options);
    hold();
    return () => {
      observer.disconnect();
      listening.abort();
    };
  }, [scroller, following]);
  return [following, setFollowing];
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
