import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { asError } from "../api/resource";
import type { Size } from "../ui/size";
import { Empty } from "../ui/states";
import type { Scale } from "./colours";
import { Painter, type Placement } from "./painter";
import type { Patch } from "./patch";

interface Props {
  size: Size;
  patches: Patch[];
  scale: Scale;
  at: Placement;
  allFinite: boolean;
}

export const devicePixels = ({ width, height }: Size) => ({
  width: Math.round(width * devicePixelRatio),
  height: Math.round(height * devicePixelRatio),
});

function Surface({ size, patches, scale, at, allFinite, fail, restart }: Props & Recovery) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const painter = useRef<Painter | undefined>(undefined);
  const placement = [at.corner.x, at.corner.y, at.cell.x, at.cell.y].join(" ");
  useLayoutEffect(() => {
    try {
      painter.current ??= new Painter(canvas.current!);
      painter.current.paint(patches, scale, at, allFinite);
    } catch (thrown) {
      fail(asError(thrown).message);
    }
  }, [size, patches[0], patches[1], scale, placement]);
  useLayoutEffect(() => {
    const listening = new AbortController();
    const onLost = (event: Event) => {
      event.preventDefault(); // Asks for it back.
      fail("the browser took the WebGL context away, as it may when graphics memory is short");
    };
    canvas.current?.addEventListener("webglcontextlost", onLost, listening);
    canvas.current?.addEventListener("webglcontextrestored", restart, listening);
    return () => {
      listening.abort();
      painter.current?.close();
    };
  }, []);
  return <canvas ref={canvas} class="picture" data-placement={placement} {...devicePixels(size)} />;
}

interface Recovery {
  fail: (reason: string) => void;
  restart: () => void;
}

/** The WebGL picture. After a failure or a lost context, it starts again on a new canvas. */
export function Canvas(props: Props) {
  const [{ attempt, reason }, setState] = useState({ attempt: 0, reason: "" });
  const restart = () => setState({ attempt: attempt + 1, reason: "" });
  const fail = (why: string) => setState({ attempt, reason: why });
  return (
    <>
      <Surface key={attempt} {...props} fail={fail} restart={restart} />
      {reason && (
        <div class="cover" role="alert">
          <Empty icon="warning" title="The picture can't be drawn">
            <p class="sentence">{reason}</p>
            <button onClick={restart}>Draw it again</button>
          </Empty>
        </div>
      )}
    </>
  );
}
