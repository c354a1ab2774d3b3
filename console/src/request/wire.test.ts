import { expect, test } from "vitest";

import { parseReply, requestJson, toTensor } from "./wire";

test("a request keeps 64-bit integers, NaN and awkward text", () => {
  const input = (datatype: string, data: (bigint | number | string)[]) => ({
    name: "x",
    datatype,
    shape: [data.length],
    data,
  });
  const json = requestJson(
    [input("INT64", [2n ** 63n - 1n]), input("FP32", [NaN]), input("BYTES", ['$&"'])],
    { id: "a" },
  );
  expect(json).toContain("[9223372036854775807]");
  expect(JSON.parse(json)).toMatchObject({
    id: "a",
    inputs: [{}, { data: ["NaN"] }, { data: ['$&"'] }],
  });
});

test("so does a reply", () => {
  const [ids] = parseReply(
    '{"outputs":[{"datatype":"INT64","shape":[2],"data":[9007199254740993,-1]}]}',
  );
  expect([...toTensor(ids)!.data]).toEqual([2n ** 53n + 1n, -1n]);
});
