import { STATUS_CODES } from "node:http";
import swagger from "@fastify/swagger";
import swaggerUi from "@fastify/swagger-ui";
import type { FastifyInstance, FastifyPluginAsync } from "fastify";
import { createJsonSchemaTransform, jsonSchemaTransformObject } from "fastify-type-provider-zod";
import { z } from "zod";
import { VERSION } from "../src/model/package.ts";
import { handovers } from "./handover.ts";
import { annotate } from "./reference.ts";
import type { Operation } from "./reference.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;
type Conversion = { zodSchema: z.core.$ZodType; jsonSchema: JsonSchema };
type Schemas = Record<string, JsonSchema>;

const POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'";

/** Parsers take anything that people might type, such as a number as text. The reference gives the type that is meant. */
function asMeant({ zodSchema, jsonSchema }: Conversion): void {
  if (!(zodSchema instanceof z.ZodPipe)) return;
  const { $schema: _, ...meant } = z.toJSONSchema(zodSchema, { unrepresentable: "any", override: textIfUntyped });
  delete jsonSchema.anyOf;
  Object.assign(jsonSchema, meant);
}

/** A parser that ends in a transform has no declared result. Those all tidy up a text. */
function textIfUntyped({ zodSchema, jsonSchema }: Conversion): void {
  if (zodSchema instanceof z.ZodTransform) jsonSchema.type = "string";
}

const toJsonSchema = createJsonSchemaTransform({ zodToJsonConfig: { override: asMeant } });

const describeRoute: typeof toJsonSchema = (route) => {
  const { url, schema } = toJsonSchema(route);
  const { querystring, response = {} }: { querystring?: { properties: Schemas }; response?: Schemas } = Object(schema);
  // An object in a query is JSON text, not a parameter for each of its keys.
  for (const parameter of Object.values(querystring?.properties ?? {})) {
    if (parameter.type === "object") parameter["x-consume"] = "application/json";
  }
  for (const [status, answer] of Object.entries(response)) {
    answer.description ??= STATUS_CODES[status];
  }
  return { url, schema };
};

/** Collects the schemas of the routes that are added after it. */
export async function describeRoutes(app: FastifyInstance): Promise<void> {
  await app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: {
        title: "Tailrace",
        version: VERSION,
        description:
          "Committed MySQL transactions over WebSocket, SSE and HTTP. The examples run on `tailrace demo`. A value in brackets comes from an earlier answer. If you leave it as it is, “Try it out” fetches one: the newest checkpoint, or a page or a dead letter of the consumer `demo`.",
        license: { name: "MIT", identifier: "MIT" },
      },
      components: {
        securitySchemes: {
          token: { type: "http", scheme: "bearer", description: "The read token, the admin token or a JWT." },
        },
      },
      security: [{ token: [] }, {}],
    },
    transform: describeRoute,
    transformObject(draft) {
      // A copy shares no objects, so its YAML has no aliases.
      const document: { components: { schemas: Schemas }; paths: Record<string, Record<string, Operation>> } =
        JSON.parse(JSON.stringify(jsonSchemaTransformObject(draft)));
      const { schemas } = document.components;
      // Each named schema gets a twin for use in requests, and no request uses one.
      for (const name of Object.keys(schemas)) delete schemas[`${name}Input`];
      for (const [path, operations] of Object.entries(document.paths)) {
        for (const [method, operation] of Object.entries(operations)) annotate(`${method} ${path}`, operation);
      }
      return Object(document);
    },
  });
}

export const docsRoutes: FastifyPluginAsync = async (app) => {
  app.addHook("onRoute", (route) => {
    route.config = { ...route.config, clearance: "public" };
  });
  await app.register(swaggerUi, {
    routePrefix: "/docs",
    // Relative, so that the page works under any prefix.
    indexPrefix: ".",
    transformSpecification(document, { raw }) {
      const url = handovers.get(raw)?.prefix;
      return url === undefined ? document : { ...document, servers: [{ url }] };
    },
    staticCSP: POLICY,
    theme: {
      title: "Tailrace API",
      // These are served from docs/static/theme/.
      js: [{ filename: "try-it-out.js", content: 'import("../../../assets/console/try-it-out.js");' }],
      css: [{ filename: "reference.css", content: '@import "../../../assets/console/reference.css";' }],
    },
    uiConfig: {
      layout: "BaseLayout",
      validatorUrl: null,
      // Colouring a page of changes takes a browser many seconds.
      syntaxHighlight: false,
      // This function is sent to the browser as text.
      requestInterceptor: (request) => (request.loadSpec ? request : Object(globalThis).tryItOut(request)),
    },
  });
};
