// Gives every input that fuzzing kept to the WebAssembly build, which has 32-bit sizes and a small stack.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import { check, svg } from "../target/npm/package/node.js";

/** As the target `link` does. */
function asLink(text) {
  const end = text.indexOf("\n");
  return end < 0 ? text : text.slice(0, end) + deflateSync(text.slice(end + 1)).toString("base64url");
}

const kept = process.argv[2];
// The package has no reader of lessons.
for (const parser of readdirSync(kept).filter((name) => name !== "lesson")) {
  const names = readdirSync(join(kept, parser));
  for (const name of names) {
    const path = join(kept, parser, name);
    const text = readFileSync(path, "utf8");
    const files = [{ name, text: parser === "link" ? asLink(text) : text }];
    try {
      if (check(files).functions.length > 0) svg(files);
    } catch (cause) {
      throw new Error(`${path} stops the module`, { cause });
    }
  }
  console.log(`${parser}: ${names.length} inputs`);
}
