// A test that drives the console in Chromium, against a daemon of its own.

import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { Daemon } from './daemon.js';
import { launchBrowser, openPage } from './page.js';

export const REFUSED = /status of 400/;

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser?.close());

// `config` is text, or a function that gives it.
export function consoleTest(name, { config, files, ...pageOptions }, body) {
  test(name, { timeout: 120_000 }, async (context) => {
    const daemon = new Daemon({ config: typeof config === 'function' ? await config(context) : config, files });
    let opened;
    context.after(async () => {
      await opened?.page.context().close();
      await daemon.remove();
    });
    await daemon.start();
    opened = await openPage(browser, daemon.origin, pageOptions);
    const { page, faults } = opened;
    try {
      await body({ page, daemon, visit: (view) => page.goto(`${daemon.origin}/#${view}`) });
    } finally {
      for (const fault of faults) context.diagnostic(fault);
    }
    assert.deepEqual(faults, []);
  });
}

export const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

// The tuner and the rates need readings that keep coming.
export async function feedUntil(daemon, motes, awaited) {
  let settled = false;
  const outcome = awaited.finally(() => (settled = true));
  while (!settled) {
    await daemon.feed('motes', motes.next(60));
    await Promise.race([outcome, new Promise((resolve) => setTimeout(resolve, 100))]);
  }
}
