// Answers requests on standard input with a file's units. process.py describes the protocol.
"use strict";

const fs = require("fs");
const { Worker, isMainThread, workerData } = require("worker_threads");

// The parser recurses. A thread's stack, unlike the process's, has the same size on every machine, and this one holds
// many times the deepest tree that is accepted.
const LIMITS = { stackSizeMb: 64, maxOldGenerationSizeMb: 768, maxYoungGenerationSizeMb: 48 };
const PARENT_CHECK_MS = 500;

function supervise() {
  const parent = process.ppid;
  const die = () => process.kill(process.pid, "SIGKILL"); // process.exit would wait for the thread
  const options = { workerData: process.argv.slice(2), resourceLimits: LIMITS };
  new Worker(__filename, options).on("error", die).on("exit", die);
  // The end of the input also tells that the parent has gone, but a long parse does not see it.
  setInterval(() => process.ppid !== parent && die(), PARENT_CHECK_MS);
}

/** Node can make its standard streams non-blocking. */
function patiently(operation) {
  for (;;) {
    try {
      return operation();
    } catch (error) {
      if (error.code !== "EAGAIN" && error.code !== "EINTR") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

const chunk = Buffer.allocUnsafe(1 << 16);

function readChunk() {
  const size = patiently(() => fs.readSync(0, chunk, 0, chunk.length, null));
  if (size === 0) process.exit(0);
  return Buffer.from(chunk.subarray(0, size));
}

function receive() {
  let head = readChunk();
  while (!head.includes("\n")) head = Buffer.concat([head, readChunk()]);
  const headerEnd = head.indexOf("\n");
  const request = JSON.parse(head.toString("utf8", 0, headerEnd));
  const pieces = [head.subarray(headerEnd + 1)];
  for (let size = pieces[0].length; size < request.size; size += pieces[pieces.length - 1].length) {
    pieces.push(readChunk());
  }
  return { ...request, text: Buffer.concat(pieces).toString("utf8").replace(/^\uFEFF/, "") };
}

function send(answer) {
  const bytes = Buffer.from(JSON.stringify(answer) + "\n");
  for (let sent = 0; sent < bytes.length; ) sent += patiently(() => fs.writeSync(1, bytes, sent));
}

function serve() {
  try {
    const [library, ...callPatterns] = workerData;
    const ts = require(library);
    send({ version: ts.version });
    const read = require("./units.cjs")(ts, callPatterns);
    for (;;) send(read(receive()));
  } catch (error) {
    // An exception leaves state behind in the parser, which could change the next file's tree.
    const overflow = error instanceof RangeError && /call stack/.test(error.message);
    send(overflow ? { spent: true, tooDeep: true } : { spent: true, crash: String(error).slice(0, 200) });
  }
}

if (isMainThread) supervise();
else serve();
