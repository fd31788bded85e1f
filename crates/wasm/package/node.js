import { readFileSync } from "node:fs";
import { initSync } from "./regscope_wasm.js";

initSync({ module: readFileSync(new URL("regscope_wasm_bg.wasm", import.meta.url)) });

export { check, equations, link, steps, svg } from "./regscope_wasm.js";
