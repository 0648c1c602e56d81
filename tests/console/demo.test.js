// Opens the console of `decant demo` itself.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { PROGRAM } from './daemon.js';
import { launchBrowser, openPage, waitForInk } from './page.js';

test('within a minute the demo shows its four faulty sensors', { timeout: 120_000 }, async (context) => {
  const browser = await launchBrowser();
  const demo = spawn(PROGRAM, ['demo', '--port=0'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const deadline = Date.now() + 60_000;
  context.after(async () => {
    await browser.close();
    if (demo.kill()) await once(demo, 'exit');
  });
  const origin = await new Promise((resolve) => {
    createInterface({ input: demo.stdout }).on('line', (line) => {
      const address = line.match(/console is at (http:\S+)\//);
      if (address) resolve(address[1]);
    });
  });

  const { page, faults } = await openPage(browser, origin);
  await page.goto(`${origin}/#sensors`);
  const lines = [/^diesfaulty silent/, /^spikesfaulty spiking.*\d spike/, /^sticksfaulty stuck.*\d frozen/,
    /^driftsfaulty outvoted.*\d doubtful/, /^soundok/];
  for (const hasText of lines) {
    await page.locator('#sensor-list tr', { hasText }).waitFor({ timeout: Math.max(1, deadline - Date.now()) });
  }

  await page.goto(`${origin}/#live`);
  await page.locator('#live-query').selectOption({ label: 'mended' });
  await page.locator('#live-sensor').selectOption({ label: 'drifts' });
  await waitForInk(page, { cleaned: 20, band: 2_000, doubts: 100 });
  await page.locator('#live-sensor').selectOption({ label: 'sticks' });
  await waitForInk(page, { repairs: 100 });
  assert.deepEqual(faults, []);
});
