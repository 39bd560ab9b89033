// Runs a shell line inside Sandbox Runtime. The argument is the file that srt_start.py wrote.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const plan = JSON.parse(readFileSync(process.argv[2], "utf8"));
try {
  const { SandboxManager } = await import(pathToFileURL(plan.library));
  await SandboxManager.initialize(plan.settings, plan.any_host ? async () => true : undefined);
  const child = spawn(await SandboxManager.wrapWithSandbox(plan.line), { shell: true, stdio: "inherit" });
  child.on("exit", (code) => {
    SandboxManager.cleanupAfterCommand();
    process.exit(code ?? 1);
  });
} catch (error) {
  console.error(`srt: ${error.message}`);
  process.exit(126);
}
