import { IncomingMessage } from "node:http";

export const asksForWebSocket = ({ headers }: IncomingMessage): boolean =>
  headers.upgrade?.toLowerCase() === "websocket";

/**
 * Node hands every request with an Upgrade header to the WebSocket server, but `curl --http2` and Java's client offer h2c
 * on ordinary requests. Its parser sets `upgrade` and reads it back, which lets us decline.
 */
export class WebSocketOnlyRequest extends IncomingMessage {
  declare offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && asksForWebSocket(this);
  }

  set upgrade(offered: boolean) {
    this.offersUpgrade = offered;
  }
}
