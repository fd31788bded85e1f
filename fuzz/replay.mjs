// Gives every input that fuzzing kept to the WebAssembly build, which has 32-bit sizes and a small stack.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buttons, dump, initSync, lesson, link } from "../target/fuzz/wasm/regscope_fuzz.js";

initSync({ module: readFileSync("target/fuzz/wasm/regscope_fuzz_bg.wasm") });
const targets = { buttons, lesson: (bytes) => lesson(`${bytes}`), link: (bytes) => link(`${bytes}`) };

const kept = process.argv[2];
for (const parser of readdirSync(kept)) {
  const names = readdirSync(join(kept, parser));
  for (const path of names.map((name) => join(kept, parser, name))) {
    try {
      (targets[parser] ?? dump)(readFileSync(path), parser);
    } catch (cause) {
      throw new Error(`${path} stops the module`, { cause });
    }
  }
  console.log(`${parser}: ${names.length} inputs`);
}
