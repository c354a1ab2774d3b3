import { expect, test } from "vitest";

import type { Operator } from "../api/dumps";
import { ancestorsOf, type Item, treeOf } from "./scopes";

const slot = (name: string) => ({ name, dtype: null, constant: false });

const chain = (names: string[]): Operator[] =>
  names.map((name, i) => ({
    id: `${i}`,
    name,
    type: "Op",
    inputs: [slot(`t${i}`)],
    outputs: [slot(`t${i + 1}`)],
  }));

const edgesOf = ({ edges }: Item) =>
  [...edges.values()].map((ends) => ends.map((e) => e.label).join(">"));

test("names make scopes, and an edge joins the scopes that it crosses", () => {
  const { root } = treeOf(chain(["/a/b/x", "/a/b/y", "/c/z", "end"]));
  expect(edgesOf(root)).toEqual(["a/b>c/z", "c/z>end"]);
  expect(edgesOf(root.children[0])).toEqual(["x>y"]);
});

test("what ran in a loop lies in a scope for each time round", () => {
  const [body, loop] = chain(["step", "/net/Loop"]);
  const { leaves } = treeOf([{ ...body, id: "1_5_0" }, { ...body, id: "1_5_1" }, loop]);
  expect(ancestorsOf(leaves.get("1_5_0")!).at(-1)?.label).toBe("inside Loop/part 5");
});

test("no scope of a long flat graph is large", () => {
  const { leaves } = treeOf(chain(Array.from({ length: 10_000 }, (_, i) => `n${i}`)));
  const scopes = new Set([...leaves.values()].flatMap(ancestorsOf));
  expect(Math.max(...[...scopes].map(({ children }) => children.length))).toBeLessThanOrEqual(64);
});
