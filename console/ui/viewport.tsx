import { Maximize, Minus, Plus } from "lucide-react";
import { type PointerEvent, type ReactNode, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import type { Box, Point } from "../../src/graph/drawing.js";
import { Button } from "./button.js";

export type Size = Pick<Box, "width" | "height">;

/** Below this, text is hard to read, so a larger drawing scrolls until it is zoomed out by hand. */
const LEGIBLE_SCALE = 0.7;
const MAX_SCALE = 3;
const ZOOM_STEP = 1.25;

interface ViewportProps {
  heading: ReactNode;
  /** What is shown, as in "Show the whole graph". */
  noun: string;
  size: Size;
  /** The part to open on, and to bring into view whenever it changes. */
  focus?: Box;
  children: ReactNode;
}

/** Shows a drawing or a picture that can be zoomed, scrolled and dragged. */
export function Viewport({ heading, noun, size, focus, children }: ViewportProps): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState<Size>();
  const [zoom, setZoom] = useState<number>();
  const fit = room ? Math.min(1, room.width / size.width, room.height / size.height) : 1;
  const scale = zoom ?? Math.max(fit, LEGIBLE_SCALE);

  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement;
    const observer = new ResizeObserver(() =>
      setRoom({ width: element.offsetWidth - 2, height: element.offsetHeight - 2 }),
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  // The point that is at the middle of the view, which zooming and resizing keep there.
  const centre = useRef<Point>(focus ?? { x: size.width / 2, y: 0 });
  useLayoutEffect(() => {
    if (room) scroller.current?.scrollTo(cornerOf(centre.current, scale, room));
  }, [scale, room]);

  const follow = useEffectEvent((x: number, y: number) => {
    const element = scroller.current;
    if (!element || !room || !focus) return;
    const [left, top] = [x * scale - element.scrollLeft, y * scale - element.scrollTop];
    const [across, down] = [(focus.width * scale) / 2, (focus.height * scale) / 2];
    if (left >= across && left <= room.width - across && top >= down && top <= room.height - down) return;
    centre.current = { x, y };
    element.scrollTo(cornerOf(centre.current, scale, room));
  });
  const { x, y } = focus ?? {};
  useLayoutEffect(() => {
    if (x !== undefined && y !== undefined) follow(x, y);
  }, [x, y]);

  function noteCentre(): void {
    const { scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight } =
      scroller.current as HTMLElement;
    const x = ((scrollLeft + clientWidth / 2) / scrollWidth) * size.width;
    centre.current = { x, y: ((scrollTop + clientHeight / 2) / scrollHeight) * size.height };
  }

  function zoomTo(next: number): void {
    noteCentre();
    setZoom(Math.min(MAX_SCALE, Math.max(next, fit)));
  }

  function drag({ buttons, pointerType, movementX, movementY, currentTarget }: PointerEvent<HTMLElement>): void {
    if (buttons === 1 && pointerType === "mouse") currentTarget.scrollBy(-movementX, -movementY);
  }

  return (
    <>
      <header className="card-header">
        {heading}
        <div className="zoom push">
          <Button variant="quiet" icon={Minus} aria-label="Zoom out" onClick={() => zoomTo(scale / ZOOM_STEP)} />
          <Button variant="quiet" icon={Plus} aria-label="Zoom in" onClick={() => zoomTo(scale * ZOOM_STEP)} />
          <Button variant="quiet" icon={Maximize} aria-label={`Show the whole ${noun}`} onClick={() => zoomTo(fit)} />
        </div>
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a pane that scrolls must be in the keyboard's reach */}
      <div ref={scroller} className="viewport" tabIndex={0} onPointerMove={drag} onScroll={noteCentre}>
        <div style={{ width: size.width * scale, height: size.height * scale }}>{children}</div>
      </div>
    </>
  );
}

function cornerOf({ x, y }: Point, scale: number, room: Size): ScrollToOptions {
  return { left: x * scale - room.width / 2, top: y * scale - room.height / 2 };
}
