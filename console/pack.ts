import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Plugin } from "vite";

interface Manifest {
  version: string;
  license: string;
  dependencies: Record<string, string>;
}

const read = (...path: string[]) => readFileSync(join(...path), "utf8");
const manifestOf = (folder: string) => JSON.parse(read(folder, "package.json")) as Manifest;

// Its npm package has no licence file.
const ONNX_RUNTIME = `Copyright (c) Microsoft Corporation. Licensed under the MIT License.
This is ONNX Runtime built for browsers. Weir's packages hold the text of that licence, and the
notices of what ONNX Runtime includes, among the licences of its native library.
`;

function notices(): string {
  const bundled = [...Object.keys(manifestOf(".").dependencies), "@dagrejs/graphlib"];
  const notice = (name: string) => {
    const folder = join("node_modules", name);
    const { version, license } = manifestOf(folder);
    const lacking = name === "onnxruntime-web" && !existsSync(join(folder, "LICENSE"));
    return `${name} ${version} (${license})\n\n${lacking ? ONNX_RUNTIME : read(folder, "LICENSE")}`;
  };
  return ["Weir's console includes these.\n", ...bundled.map(notice)].join(`\n${"-".repeat(80)}\n`);
}

/** Writes the build as the server wants it: one folder, with each file as NAME.gz. */
export function packForWeir(folder: string): Plugin {
  const store = (name: string, content: string | Uint8Array) =>
    writeFileSync(join(folder, `${basename(name)}.gz`), gzipSync(content));
  return {
    name: "pack-for-weir",
    apply: "build",
    generateBundle: {
      order: "post",
      handler(_, bundle) {
        rmSync(folder, { recursive: true, force: true });
        mkdirSync(folder, { recursive: true });
        for (const file of Object.values(bundle)) {
          store(file.fileName, file.type === "chunk" ? file.code : file.source);
        }
        store("notices.txt", notices());
        writeFileSync(join(folder, "NOTICES.txt"), notices());
      },
    },
  };
}
