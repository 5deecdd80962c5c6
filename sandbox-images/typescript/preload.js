// Runs before each program. To learn whether stderr is a terminal, `assert` would load all of
// `stream` and `net`, which takes a seventh of a short program's time.
const stderr = Object.getOwnPropertyDescriptor(process, "stderr");
Object.defineProperty(process, "stderr", { value: { isTTY: false } });
require("assert");
Object.defineProperty(process, "stderr", stderr);

// For the proof that the tests have ended. To require `fs` would load `stream` after all.
exports.writeToStderr = process._rawDebug;
