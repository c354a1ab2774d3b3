import { figure, list, plural } from "../format";
import type { Point } from "../ui/Stage";
import { type Box, NODE, TITLE_HEIGHT } from "./layout";
import { type Item, operatorsIn } from "./scopes";
import type { Shading } from "./shading";

interface Props {
  box: Box;
  shading: Shading;
  selected?: Item;
  activate: (item: Item) => void;
  reveal: (item: Item) => void;
}

const shorten = (text: string, most: number) =>
  text.length > most ? `${text.slice(0, most - 1)}…` : text;

/** An operator's own name comes after its scopes. */
const keepEnd = (text: string, most: number) =>
  text.length > most && /[./]/.test(text) ? `…${text.slice(1 - most)}` : shorten(text, most);

function curve(points: Point[]): string {
  const bends = points.slice(1, -1).map(({ x, y }, i) => {
    const next = points[i + 2];
    return `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`;
  });
  const [first, last] = [points[0], points[points.length - 1]];
  return `M${first.x},${first.y}${bends.join("")}L${last.x},${last.y}`;
}

function asButton({ box: { item, inside }, selected, activate, reveal }: Props) {
  return {
    role: "button" as const,
    tabindex: 0,
    "aria-label": item.operator ? `${item.operator.type} ${item.operator.name}` : item.label,
    "aria-expanded": item.operator ? undefined : inside.length > 0,
    "aria-current": item === selected,
    onClick: () => activate(item),
    onKeyUp: ({ key }: KeyboardEvent) => key === "Tab" && reveal(item),
    onKeyDown: ({ key }: KeyboardEvent) => (key === "Enter" || key === " ") && activate(item),
  };
}

function subtitleOf({ operator, label }: Item, count: number): string {
  if (!operator) return plural(count, "operator");
  const shape = operator.outputs.find(({ uncut }) => !uncut)?.shape;
  return shape && label.replace(/_\d+$/, "") === operator.type ? list(shape) : label;
}

function Face({ box: { item }, shading }: Props) {
  const operators = operatorsIn(item);
  const { value, depth, flag } = shading.of(operators);
  const note =
    flag === "NaN" || flag === "Inf" ? flag : value === undefined ? "" : figure(value, 2);
  const title = item.operator?.type ?? item.label;
  const subtitle = subtitleOf(item, operators.length);
  return (
    <g
      class={`face ${flag?.toLowerCase() ?? ""} ${value === Infinity ? "unlike" : ""}`}
      style={{ "--depth": `${55 * depth}%` }}
    >
      <title>{item.operator?.name ?? item.label}</title>
      {!item.operator && <rect class="behind" x={4} y={4} rx={8} {...NODE} />}
      <rect rx={8} {...NODE} />
      <text class="name" x={12} y={19}>
        {item.operator ? shorten(title, 22) : `▸ ${shorten(title, 20)}`}
      </text>
      <text x={12} y={35}>
        {keepEnd(subtitle, 26 - note.length)}
      </text>
      <text class="note" x={NODE.width - 10} y={35}>
        {note}
      </text>
    </g>
  );
}

export function Boxes(props: Props) {
  const { item, x, y, width, height, inside, edges } = props.box;
  const open = inside.length > 0;
  return (
    <g transform={`translate(${x} ${y})`}>
      {item.parent && open && <rect class="scope" rx={12} {...{ width, height }} />}
      {item.parent && (
        <g {...asButton(props)}>
          {open && <rect class="title" rx={12} width={width} height={TITLE_HEIGHT} />}
          {open && (
            <text class="name" x={14} y={21}>
              ▾ {shorten(item.label, Math.floor(width / 8) - 3)}
            </text>
          )}
          {!open && <Face {...props} />}
        </g>
      )}
      {edges.map((points) => (
        <path class="edge" d={curve(points)} />
      ))}
      {inside.map((box) => (
        <Boxes key={box.item.key} {...props} box={box} />
      ))}
    </g>
  );
}
