// The server's JSON API.

export const SILENCE_MS = 8000;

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
  if (!response.ok) throw new Error(sentence(answer.error), { cause: response.status });
  return answer;
}

export function sentence(text) {
  return text[0].toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
}
