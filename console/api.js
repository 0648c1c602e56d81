// Statements over HTTP, and the token that goes with them.

const TOKEN_KEY = 'decant.token';
const TIMEOUT_MS = 30_000;

// The daemon answered, and said no.
export class Refusal extends Error {
  constructor(status, { message, line, column, excerpt }) {
    super(message);
    Object.assign(this, { status, line, column, excerpt });
  }
}

export class Unreachable extends Error {
  constructor(cause) {
    super('The daemon does not answer.', { cause });
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;
export const setToken = (secret) => sessionStorage.setItem(TOKEN_KEY, secret);
export const forgetToken = () => sessionStorage.removeItem(TOKEN_KEY);

export function authorization() {
  if (!hasToken()) return {};
  // A header holds bytes, so a secret beyond ASCII goes as its UTF-8.
  const bytes = new TextEncoder().encode(sessionStorage.getItem(TOKEN_KEY));
  return { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
}

async function post(path, script) {
  let response;
  let reply;
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    response = await fetch(path, { method: 'POST', body: script, headers: authorization(), signal });
    reply = await response.json();
  } catch (cause) {
    throw new Unreachable(cause);
  }
  if (!reply.ok) throw new Refusal(response.status, reply.error ?? { message: `HTTP status ${response.status}` });
  return reply;
}

// Runs all or none, and gives a reply for each statement.
export const run = async (script) => (await post('/statements', script)).results;

export const check = (script) => post('/check', script);
