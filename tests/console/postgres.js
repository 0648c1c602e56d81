// The PostgreSQL cluster of the Python tests.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { PROGRAM } from './daemon.js';

// It prints its address, and then the rows of each query that it reads.
const SERVE = `
import contextlib, json, sys, servers
with contextlib.ExitStack() as stack:
    cluster = servers.Postgres(stack.callback).start()
    print(json.dumps(cluster.url), flush=True)
    for query in sys.stdin:
        print(json.dumps(cluster.rows(query)), flush=True)
`;

// It is stopped after the test.
export async function startPostgres(context) {
  const env = { ...process.env, DECANT: PROGRAM, PYTHONPATH: fileURLToPath(new URL('../support', import.meta.url)) };
  const python = spawn('python3', ['-B', '-c', SERVE], { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const closed = once(python, 'close');
  context.after(() => python.stdin.end() && closed);
  const lines = createInterface({ input: python.stdout })[Symbol.asyncIterator]();
  const read = async () => JSON.parse((await lines.next()).value);
  const rows = (query) => {
    python.stdin.write(`${query}\n`);
    return read();
  };
  return { url: await read(), rows };
}
