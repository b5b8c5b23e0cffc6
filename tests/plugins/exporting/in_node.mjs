// node in_node.mjs FOLDER MODEL TEXTS: a model's outputs for a JSON list of texts, as JSON.
// FOLDER is where npm installed onnxruntime-web.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const [folder, model, texts] = process.argv.slice(2);
const ort = createRequire(resolve(folder, "any.js"))("onnxruntime-web");
ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(readFileSync(model));

const results = [];
for (const text of JSON.parse(readFileSync(texts, "utf8"))) {
  const codes = Int32Array.from(text.normalize("NFKC"), (char) => char.codePointAt(0));
  const outputs = Object.entries(await session.run({ code_points: new ort.Tensor(codes) }));
  results.push(Object.fromEntries(outputs.map(([name, { data }]) => [name, Array.from(data)])));
}
console.log(JSON.stringify(results));
