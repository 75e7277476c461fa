// Servers of the built binary, each on a store of its own.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const binary = join(import.meta.dirname, "../../bin/tidemark");
const scratch = mkdtempSync(join(tmpdir(), "tidemark-pages-"));
const env = { ...process.env, TIDEMARK_DB: "", TMPDIR: scratch };

/** @type {import("node:child_process").ChildProcess[]} */
const started = [];

export function stopServers() {
  for (const child of started) child.kill("SIGKILL");
}

process.on("exit", () => {
  stopServers();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});

export class Server {
  dir = mkdtempSync(join(scratch, "store-"));
  url = "";
  /** @type {import("node:child_process").ChildProcess | undefined} */
  child;

  /**
   * Starts on a free port, and a second time on the same one.
   * @param {...string} flags
   */
  async start(...flags) {
    const address = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const child = spawn(binary, ["serve", "--listen", address, ...flags], { cwd: this.dir, env });
    this.child = child;
    started.push(child);
    let printed = "";
    this.url = await new Promise((resolve, reject) => {
      child.on("exit", () => reject(new Error(printed)));
      for (const stream of [child.stdout, child.stderr]) {
        stream.on("data", (text) => {
          printed += text;
          const url = printed.match(/http:\/\/127\.0\.0\.1:\d+/);
          if (url) resolve(url[0]);
        });
      }
    });
    return this;
  }

  async stop() {
    if (this.child?.kill("SIGKILL")) await once(this.child, "exit");
  }

  /** @param {...string} args */
  run(...args) {
    return execFileSync(binary, args, { cwd: this.dir, env, stdio: "pipe" }).toString();
  }

  /**
   * Writes a file, and returns its path.
   * @param {string} name
   * @param {string | Buffer} content
   */
  write(name, content) {
    writeFileSync(join(this.dir, name), content);
    return join(this.dir, name);
  }

  /**
   * @param {object[]} records
   * @param {string} query
   */
  async load(records, query = "") {
    const body = records.map((record) => JSON.stringify(record)).join("\n");
    const reply = await fetch(`${this.url}/api/v1/events?${query}`, { method: "POST", body, headers: { Authorization: "Bearer load" } });
    assert.equal(reply.status, 200, await reply.text());
  }

  /** The flags for the tokens "look" and "load". */
  tokenFlags() {
    return ["--read-token-file", this.write("look", "look"), "--write-token-file", this.write("load", "load")];
  }
}

/** @param {...object} records */
export async function serve(...records) {
  const server = await new Server().start();
  if (records.length > 0) await server.load(records, "account=lab");
  return server;
}

/** @type {Promise<Server> | undefined} */
let demoServer;

/** The server of the demo's store. All tests share it, so none may write to it. */
export function demo() {
  if (!demoServer) {
    const server = new Server();
    server.run("demo", "--db", "tidemark.db");
    demoServer = server.start();
  }
  return demoServer;
}
