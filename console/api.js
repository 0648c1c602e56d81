// Statements and searches over HTTP, and the token that goes with them.

import { searchOf } from './route.js';

const TOKEN_KEY = 'decant.token';
const TIMEOUT_MS = 30_000;
const STALL_MS = 2000;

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
// The typed script goes with it.
export const forgetToken = () => sessionStorage.clear();

export function authorization() {
  if (!hasToken()) return {};
  // A header holds bytes, so a secret beyond ASCII goes as its UTF-8.
  const bytes = new TextEncoder().encode(sessionStorage.getItem(TOKEN_KEY));
  return { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
}

let stalled = () => {};

// `listener` is called while a request has had no answer for long, with a promise that it is over.
export const onStall = (listener) => (stalled = listener);

async function ask(path, options) {
  const request = fetch(path, { ...options, headers: authorization(), signal: AbortSignal.timeout(TIMEOUT_MS) });
  const over = request.catch(() => {});
  const timer = setInterval(() => stalled(over), STALL_MS);
  let response;
  let reply;
  try {
    response = await request;
    reply = await response.json();
  } catch (cause) {
    throw new Unreachable(cause);
  } finally {
    clearInterval(timer);
  }
  if (!reply.ok) throw new Refusal(response.status, reply.error ?? { message: `HTTP status ${response.status}` });
  return reply;
}

const post = (path, body) => ask(path, { method: 'POST', body });

export const findSensors = (question) => ask(`/sensors${searchOf(question)}`);

// Runs all or none, and gives a reply for each statement.
export const run = async (script) => (await post('/statements', script)).results;

export const check = (script) => post('/check', script);
