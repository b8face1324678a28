import { Maximize, Minus, Plus } from "lucide-react";
import { type PointerEvent, type ReactNode, useLayoutEffect, useRef, useState } from "react";
import type { Drawing, DrawnNode } from "../../src/graph/index.js";
import { Button } from "../ui/button.js";

type Size = Pick<Drawing, "width" | "height">;
type Point = Pick<DrawnNode, "x" | "y">;

/** Below this the names are hard to read, so a larger drawing scrolls until it is zoomed out by hand. */
const LEGIBLE_SCALE = 0.7;
const ZOOM_STEP = 1.25;

interface ViewportProps {
  title: string;
  size: Size;
  /** The point of the drawing to keep in view. */
  focus?: Point;
  children: ReactNode;
}

/** Shows a drawing that can be zoomed, scrolled and dragged. */
export function Viewport({ title, size, focus, children }: ViewportProps): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState<Size>(size);
  const [zoom, setZoom] = useState<number>();
  const fit = Math.min(1, room.width / size.width, room.height / size.height);
  const scale = zoom ?? Math.max(fit, LEGIBLE_SCALE);

  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement;
    const observer = new ResizeObserver(() =>
      setRoom({ width: element.offsetWidth - 2, height: element.offsetHeight - 2 }),
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  // The point of the drawing that is at the middle of the view, which zooming keeps there.
  const centre = useRef<Point>({ x: size.width / 2, y: 0 });
  useLayoutEffect(() => {
    if (focus) centre.current = focus;
  }, [focus]);
  useLayoutEffect(() => {
    scroller.current?.scrollTo(centre.current.x * scale - room.width / 2, centre.current.y * scale - room.height / 2);
  }, [scale, room, focus]);

  function zoomTo(next: number): void {
    const { scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight } =
      scroller.current as HTMLElement;
    const x = ((scrollLeft + clientWidth / 2) / scrollWidth) * size.width;
    centre.current = { x, y: ((scrollTop + clientHeight / 2) / scrollHeight) * size.height };
    setZoom(Math.min(2, Math.max(next, fit)));
  }

  function drag({ buttons, pointerType, movementX, movementY, currentTarget }: PointerEvent<HTMLElement>): void {
    if (buttons === 1 && pointerType === "mouse") currentTarget.scrollBy(-movementX, -movementY);
  }

  return (
    <>
      <header className="card-header">
        <h2>{title}</h2>
        <div className="zoom push">
          <Button variant="quiet" icon={Minus} aria-label="Zoom out" onClick={() => zoomTo(scale / ZOOM_STEP)} />
          <Button variant="quiet" icon={Plus} aria-label="Zoom in" onClick={() => zoomTo(scale * ZOOM_STEP)} />
          <Button variant="quiet" icon={Maximize} aria-label="Show the whole graph" onClick={() => zoomTo(fit)} />
        </div>
      </header>
      <div ref={scroller} className="viewport" onPointerMove={drag}>
        <div style={{ width: size.width * scale, height: size.height * scale }}>{children}</div>
      </div>
    </>
  );
}
