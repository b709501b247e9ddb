// An endpoint for a consumer's webhook. It checks each request's signature, and announces new orders.
// examples/README.md has the steps to run it on the demo.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";

const { WEBHOOK_SECRET, PORT = 3000 } = process.env;
const webhook = new Webhook(WEBHOOK_SECRET);
let lastId;

function handle(body, headers) {
  const { messages } = webhook.verify(body, headers);
  // Pages come one at a time and in order, so a repeat is always of the last one.
  if (headers["webhook-id"] === lastId) return;
  for (const message of messages) {
    if (message.type === "halted" || message.type === "error") console.error("The feed needs an operator:", message);
    for (const { op, key } of message.changes ?? []) if (op === "insert") console.log(`New order ${key.id}`);
  }
  lastId = headers["webhook-id"];
}

createServer((request, response) => {
  // A 2xx acknowledges the page. After anything else, it comes again.
  void text(request)
    .then((body) => handle(body, request.headers))
    .then(
      () => response.writeHead(204).end(),
      (error) => response.writeHead(error instanceof WebhookVerificationError ? 401 : 500).end(),
    );
}).listen(Number(PORT), "127.0.0.1", () => console.log(`Listening on port ${PORT}`));
