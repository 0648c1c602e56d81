// A real daemon in a folder of its own, on free ports.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const PROGRAM = process.env.DECANT ?? fileURLToPath(new URL('../../build/decant', import.meta.url));

export class Daemon {
  #folder = mkdtempSync(join(tmpdir(), 'decant-console-'));
  #config;
  #process = null;
  #controlPort = 0;
  #httpPort = 0;

  constructor({ config = '', files = {} } = {}) {
    this.#config = config;
    for (const [name, content] of Object.entries(files)) writeFileSync(join(this.#folder, name), content);
  }

  get origin() {
    return `http://127.0.0.1:${this.#httpPort}`;
  }

  // A second start takes the same HTTP port, so that a page can find it again.
  async start() {
    const file = join(this.#folder, 'decant.yaml');
    const addresses = `control: 127.0.0.1:0\nhttp: 127.0.0.1:${this.#httpPort}\nsources: []\n`;
    writeFileSync(file, `${addresses}tuning: {cpu: 100%}\n${this.#config}`);
    this.#process = spawn(PROGRAM, ['serve', file], { stdio: ['ignore', 'pipe', 'pipe'] });
    await new Promise((resolve, reject) => {
      let log = '';
      const port = (name) => log.match(new RegExp(`${name} on tcp://127\\.0\\.0\\.1:(\\d+)\\D`))?.[1];
      const onOutput = (piece) => {
        log += piece;
        if (!log.includes('decant ready') || !port('control') || !port('http')) return;
        [this.#controlPort, this.#httpPort] = [port('control'), port('http')].map(Number);
        resolve();
      };
      this.#process.stdout.on('data', onOutput);
      this.#process.stderr.on('data', onOutput);
      this.#process.on('error', reject);
      this.#process.on('close', () => reject(new Error(`the daemon did not start:\n${log}`)));
    });
  }

  async stop() {
    if (!this.#process?.kill()) return;
    await once(this.#process, 'exit');
  }

  async remove() {
    await this.stop();
    rmSync(this.#folder, { recursive: true });
  }

  // Over the control socket, so that the page is checked by another road than its own. Gives the last reply.
  async ask(statements) {
    const socket = connect(this.#controlPort, '127.0.0.1');
    socket.end(statements);
    const replies = (await text(socket)).trim().split('\n').map((line) => JSON.parse(line));
    for (const reply of replies) assert.ok(reply.ok, JSON.stringify(reply));
    return replies.at(-1);
  }

  feed(stream, rows) {
    return this.ask(`FEED ${stream};\n${rows.map((row) => `${JSON.stringify(row)}\n`).join('')}`);
  }
}
