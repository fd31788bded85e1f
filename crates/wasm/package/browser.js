import start from "./regscope_wasm.js";

await start();

export { check, equations, link, steps, svg } from "./regscope_wasm.js";
