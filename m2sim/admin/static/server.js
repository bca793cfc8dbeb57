// The server's JSON API.

import { t } from "./language.js";

export const SILENCE_MS = 8000;

export const api = async (...request) => (await call(...request)).json();
export const apiBytes = async (path) => (await call("GET", path)).arrayBuffer();

async function call(method, path, body, patienceMs = SILENCE_MS) {
  const options = {
    method,
    headers: { "X-Operator": encodeURIComponent(localStorage.operator ?? "") },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(patienceMs),
  };
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error(t("The server does not answer.", "服务器没有响应。"));
  });
  if (response.status === 401) location.reload(); // which leads to the sign-in page
  if (response.ok) return response;
  throw new Error(explanation(await response.json()), { cause: response.status });
}

/** The server's error as a sentence. The rare ones come only in English. */
export function explanation({ error, error_zh }) {
  const english = error[0].toUpperCase() + error.slice(1).replace(/\.?$/, ".");
  return t(english, error_zh?.replace(/。?$/, "。") ?? `操作失败：${english}`);
}
