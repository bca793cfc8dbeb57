// The WebSocket that brings frames.

import { SILENCE_MS } from "./server.js";

export function decodeBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return bytes;
}

/** One connection. `ended` resolves when it has closed or has fallen silent. */
export class Link {
  #socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/live`);

  constructor({ onOpen, onMessage }) {
    this.ended = new Promise((resolve) => {
      let watchdog;
      const end = () => {
        clearTimeout(watchdog);
        this.#socket.onmessage = this.#socket.onclose = null;
        this.#socket.close();
        resolve();
      };
      const expectNews = () => {
        clearTimeout(watchdog);
        watchdog = setTimeout(end, SILENCE_MS);
      };
      this.#socket.onopen = onOpen;
      this.#socket.onclose = end;
      this.#socket.onmessage = ({ data }) => {
        expectNews();
        onMessage(JSON.parse(data));
      };
      expectNews();
    });
  }

  send(message) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    this.#socket.send(JSON.stringify(message));
  }
}
