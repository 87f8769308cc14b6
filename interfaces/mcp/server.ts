import { type CallToolResult, McpServer, type StandardSchemaWithJSON } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type * as z from "zod";
import { parseInput } from "../../commands/fields.ts";
import manifest from "../../package.json" with { type: "json" };
import type { Store } from "../../store/store.ts";
import { asRunlogError } from "../../system/errors.ts";
import { jsonSchemaOf } from "../results.ts";
import { abridge } from "./bounds.ts";
import { FLEET_TOOLS } from "./fleet-tools.ts";
import { PAGE_TOOLS } from "./page-tools.ts";
import type { Tool } from "./tool.ts";

const INSTRUCTIONS =
  "runlog is this project's shared memory and the record of what its agents did. Search its pages before you work " +
  "something out afresh, and save what the next agent will need. A refusal is JSON with a code and a message that " +
  "names the next step. A field named in `abridged` was cut short.";

/** Shows the client a schema but lets everything through: the SDK's own refusal of bad input would carry no code. */
function advertised(schema: z.ZodType): StandardSchemaWithJSON {
  const describe = (): Record<string, unknown> => jsonSchemaOf(schema);
  return {
    "~standard": {
      version: 1,
      vendor: "runlog",
      validate: (value) => ({ value }),
      jsonSchema: { input: describe, output: describe },
    },
  };
}

const asText = (value: object): CallToolResult["content"] => [{ type: "text", text: JSON.stringify(value) }];

async function answer(store: Store, tool: Tool, input: unknown): Promise<CallToolResult> {
  try {
    const result = await tool.call(store, parseInput(tool.input, input));
    return { content: asText(result), structuredContent: { ...result } };
  } catch (error) {
    // No structured content, since clients check that against the schema of a success.
    return { content: asText({ error: abridge(asRunlogError(error).toJSON()) }), isError: true };
  }
}

function createServer(store: Store): McpServer {
  const server = new McpServer({ name: manifest.name, version: manifest.version }, { instructions: INSTRUCTIONS });
  for (const tool of [...PAGE_TOOLS, ...FLEET_TOOLS]) {
    const config = {
      description: tool.description,
      inputSchema: advertised(tool.input),
      outputSchema: advertised(tool.output),
      annotations: { readOnlyHint: !tool.writes, destructiveHint: false, idempotentHint: true, openWorldHint: false },
    };
    server.registerTool(tool.name, config, (input) => answer(store, tool, input));
  }
  return server;
}

/** Speaks MCP on stdin and stdout. */
export function serveMcp(store: Store): { close(): Promise<void> } {
  return serveStdio(() => createServer(store), { onerror: (error) => store.engine.warn(error.message) });
}
