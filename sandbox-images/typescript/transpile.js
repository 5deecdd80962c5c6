// main.ts to main.js, as `tsc --target es5` would emit it, without the type check whose errors
// the reference ignores. With --bake, saves V8's compiled form of the compiler for later starts.
// TS_TARGET names another target.
const fs = require("fs");
const vm = require("vm");

const compilerFile = require.resolve("typescript", { paths: ["/usr/share/nodejs"] });
const cacheFile = `${__dirname}/typescript.cache`;
const baking = process.argv[2] === "--bake";

const source = fs.readFileSync(compilerFile, "utf8");
const script = new vm.Script(`(function (module, require, __filename, __dirname) {${source}\n})`, {
  cachedData: baking ? undefined : fs.readFileSync(cacheFile),
});
const compiler = { exports: {} };
script.runInThisContext()(compiler, require, compilerFile, __dirname);
const ts = compiler.exports;

const warmUp = `import * as assert from "assert"
const f = function (xs: Array<number>): number[] { for (const x of xs) { let [y] = [\`\${x}\`] } return [...xs].map(x => x) }
assert.deepEqual(f([1]), [1])`;
const { outputText, diagnostics } = ts.transpileModule(
  baking ? warmUp : fs.readFileSync("main.ts", "utf8"),
  { compilerOptions: { target: process.env.TS_TARGET ?? "es5", module: "commonjs" }, reportDiagnostics: true },
);
for (const { code, messageText } of diagnostics) {
  console.error(`error TS${code}: ${ts.flattenDiagnosticMessageText(messageText, " ")}`);
}
fs.writeFileSync(baking ? cacheFile : "main.js", baking ? script.createCachedData() : outputText);
process.exitCode = diagnostics.length ? 1 : 0;
