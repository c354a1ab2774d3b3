import { type EdgeLabel, Graph, layout, type NodeLabel } from "@dagrejs/dagre";

import type { Point } from "../ui/Stage";
import type { Item } from "./scopes";

/** An item with its place. `x` and `y` are its top left, from that of the box around it. */
export interface Box extends Point {
  item: Item;
  width: number;
  height: number;
  /** Empty, unless it is an open scope. */
  inside: Box[];
  edges: Point[][];
}

export const NODE = { width: 188, height: 46 };
export const TITLE_HEIGHT = 32;
const PADDING = 16;

/** Each open scope is laid out by itself, and then is one node of the scope around it. */
export function layOut(item: Item, open: ReadonlySet<number>): Box {
  const closed = { item, x: 0, y: 0, ...NODE, inside: [], edges: [] };
  if (item.children.length === 0 || (item.parent && !open.has(item.key))) return closed;
  const inside = item.children.map((child) => layOut(child, open));
  const graph = new Graph();
  const frame = { nodesep: 20, ranksep: 30, edgesep: 10, marginx: PADDING, marginy: PADDING };
  graph.setGraph(frame);
  for (const { item, width, height } of inside) graph.setNode(`n${item.key}`, { width, height });
  for (const [from, to] of item.edges.values()) graph.setEdge(`n${from.key}`, `n${to.key}`, {});
  layout(graph);
  const top = item.parent ? TITLE_HEIGHT - PADDING / 2 : 0;
  for (const box of inside) {
    const { x = 0, y = 0 } = graph.node(`n${box.item.key}`) as NodeLabel;
    Object.assign(box, { x: x - box.width / 2, y: top + y - box.height / 2 });
  }
  const edges = graph.edges().map((edge) => {
    const { points = [] } = graph.edge(edge) as EdgeLabel;
    return points.map(({ x, y }) => ({ x, y: top + y }));
  });
  const { width, height } = graph.graph() as { width: number; height: number };
  return { ...closed, width, height: top + height, inside, edges };
}

/** The middle of an item's top edge, if it is in sight. */
export function anchorOf(box: Box, item: Item): Point | undefined {
  if (box.item === item) return { x: box.x + box.width / 2, y: box.y };
  for (const inner of box.inside) {
    const found = anchorOf(inner, item);
    if (found) return { x: box.x + found.x, y: box.y + found.y };
  }
}
