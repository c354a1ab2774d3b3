// Operators as a tree of name scopes, with the edges between siblings.

import type { Operator } from "../api/dumps";

/** An operator, or else a scope. */
export interface Item {
  key: number;
  label: string;
  operator?: Operator;
  parent?: Item;
  children: Item[];
  /** Pairs of its children. An edge that crosses a scope's border ends at that scope. */
  edges: Map<string, [Item, Item]>;
}

export interface Tree {
  root: Item;
  leaves: Map<string, Item>; // By the operator's id.
}

/** Past this a scope is cut into runs, so that no layout is ever large. */
const MAX_CHILDREN = 64;
const RUN = 32;

export const ancestorsOf = ({ parent }: Item): Item[] =>
  parent ? [...ancestorsOf(parent), parent] : [];

export const operatorsIn = (item: Item): Operator[] =>
  item.operator ? [item.operator] : item.children.flatMap(operatorsIn);

function pathOf(operator: Operator, byId: Map<string, Operator>, dotted: boolean): string[] {
  const parts = operator.name.split(dotted ? "." : "/").filter(Boolean);
  const own = parts.length > 0 ? parts : [operator.type];
  // 3_5_2 is node 2 in iteration or branch 5 of node 3.
  const ids = operator.id.split("_");
  const outer = !dotted && ids.length > 2 && byId.get(ids.slice(0, -2).join("_"));
  if (!outer) return own;
  const path = pathOf(outer, byId, dotted);
  return [...path.slice(0, -1), `inside ${path.at(-1)}`, `part ${ids.at(-2)}`, own.at(-1)!];
}

type Make = (label: string, children?: Item[]) => Item;

function tidy(scope: Item, make: Make): void {
  while (scope.children.length === 1 && !scope.children[0].operator) {
    const [only] = scope.children;
    scope.label = `${scope.label}/${only.label}`;
    scope.children = only.children;
  }
  while (scope.children.length > MAX_CHILDREN) {
    const all = scope.children;
    scope.children = Array.from({ length: Math.ceil(all.length / RUN) }, (_, i) => {
      const run = all.slice(i * RUN, (i + 1) * RUN);
      const ends = [run[0].label.split(" … ")[0], run.at(-1)!.label.split(" … ").at(-1)];
      return run.length === 1 ? run[0] : make(ends.join(" … "), run);
    });
  }
  scope.children = scope.children.map((child) => {
    tidy(child, make);
    // A scope of one operator is shown as that operator, with any name that is not just its type.
    const lone = child.children.length === 1 ? child.children[0] : undefined;
    const named = lone && lone.label.replace(/_\d+$/, "") !== lone.operator?.type;
    const label = named ? `${child.label}/${lone.label}` : child.label;
    return Object.assign(lone ?? child, { parent: scope, label });
  });
}

function connect(from: Item, to: Item): void {
  const [a, b] = [from, to].map((leaf) => [...ancestorsOf(leaf), leaf]);
  const fork = a.findIndex((item, depth) => item !== b[depth]);
  if (fork > 0) a[fork - 1].edges.set(`${a[fork].key} ${b[fork].key}`, [a[fork], b[fork]]);
}

/** Where tensors have no names, as in PyTorch's dumps, operators are joined in order. */
function connectAll(operators: Operator[], leaves: Tree["leaves"]): void {
  const named = operators.some(({ outputs }) => outputs.some(({ name }) => name));
  const makers = new Map<string, Item>();
  for (const [i, { id, inputs, outputs }] of operators.entries()) {
    const leaf = leaves.get(id)!;
    if (!named && i > 0) connect(leaves.get(operators[i - 1].id)!, leaf);
    for (const { name } of inputs) if (makers.has(name)) connect(makers.get(name)!, leaf);
    for (const { name } of outputs) if (name) makers.set(name, leaf);
  }
}

/** Scopes are parted by slashes, or in `dotted` names such as PyTorch's by dots. */
export function treeOf(operators: Operator[], dotted = false): Tree {
  let keys = 0;
  const make: Make = (label, children = []) => ({ key: keys++, label, children, edges: new Map() });
  const root = make("");
  const [scopes, leaves] = [new Map<string, Item>(), new Map<string, Item>()];
  const byId = new Map(operators.map((operator) => [operator.id, operator]));
  for (const operator of operators) {
    const path = pathOf(operator, byId, dotted);
    let scope = root;
    for (const label of path.slice(0, -1).slice(0, 32)) {
      const place = `${scope.key} ${label}`;
      if (!scopes.has(place)) {
        scopes.set(place, make(label));
        scope.children.push(scopes.get(place)!);
      }
      scope = scopes.get(place)!;
    }
    const leaf = { ...make(path.at(-1)!), operator };
    scope.children.push(leaf);
    leaves.set(operator.id, leaf);
  }
  tidy(root, make);
  connectAll(operators, leaves);
  return { root, leaves };
}
