// The two ways to the server: its JSON API, and the WebSocket that brings frames.

const SILENCE_MS = 8000;

export async function api(method, path, body) {
  const options = {
    method,
    headers: { "X-Operator": encodeURIComponent(localStorage.operator ?? "") },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(SILENCE_MS),
  };
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.status === 401) location.reload(); // which leads to the sign-in page
  const answer = await response.json();
  if (!response.ok) throw new Error(sentence(answer.error));
  return answer;
}

export function sentence(text) {
  return text[0].toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
}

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
