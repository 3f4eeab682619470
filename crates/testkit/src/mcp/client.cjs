// Lends the official MCP client to a test: a request on each line of input, and its outcome on a line of output.
// The arguments are the server's command.

const { createInterface } = require("node:readline");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const print = (value) => console.log(JSON.stringify(value));

async function main() {
  const [command, ...args] = process.argv.slice(1);
  const client = new Client({ name: "dogwatch-tests", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  const calls = new Map();
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, name, input, cancels } = JSON.parse(line);
    if (cancels) {
      calls.get(id).abort();
      continue;
    }
    calls.set(id, new AbortController());
    const options = {
      signal: calls.get(id).signal,
      onprogress: (progress) => print({ id, progress }),
      resetTimeoutOnProgress: true,
    };
    const outcome = name
      ? client.callTool({ name, arguments: input }, undefined, options)
      : client.listTools();
    outcome.then(
      (result) => print({ id, result }),
      (error) => print({ id, result: { failure: error.message } }),
    );
  }
  await client.close();
}

main();
