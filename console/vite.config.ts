import { defineConfig } from "vite";

import { packForWeir } from "./pack.ts";

const build = process.env.WEIR_BUILD ?? "../build";

export default defineConfig({
  base: "./",
  plugins: [packForWeir(`${build}/lib/weir/console`)],
  // The Content-Security-Policy allows nothing inline.
  build: {
    assetsDir: "console",
    assetsInlineLimit: 0,
    write: false,
    rolldownOptions: { checks: { pluginTimings: false } },
  },
});
