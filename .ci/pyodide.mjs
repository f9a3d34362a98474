// Run the Python program on standard input in Pyodide, with the wheels given as arguments.
// elsewhere.py calls this from a folder where it has installed Pyodide.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const { loadPyodide } = createRequire(resolve("package.json"))("pyodide");
const pyodide = await loadPyodide();
await pyodide.loadPackage(process.argv.slice(2), { messageCallback: console.error });
try {
  pyodide.runPython(readFileSync(0, "utf8"));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
