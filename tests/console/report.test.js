// Opens the page of `decant run --report` from its file, with the network off.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { PROGRAM } from './daemon.js';
import { launchBrowser } from './page.js';

const START = Date.UTC(2024, 4, 1, 4) / 1000; // Midnight in New York.
const MARKUP = '</script><!--<img src=x onerror=alert(1)>&amp;';

const folder = mkdtempSync(join(tmpdir(), 'decant-report-'));
let browser;
before(async () => { browser = await launchBrowser(); });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

async function openReport(context, files, ...words) {
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  execFileSync(PROGRAM, ['run', ...words, '--report', 'qc.html'], { cwd: folder, stdio: ['ignore', 'ignore', 'pipe'] });
  const address = pathToFileURL(join(folder, 'qc.html')).href;
  const page = await browser.newPage({ offline: true, viewport: { width: 1280, height: 900 },
    timezoneId: 'Asia/Tokyo' });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('console', (message) => faults.push(message.text()));
  page.on('request', (request) => request.url() === address || faults.push(`a request to ${request.url()}`));
  context.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(address);
  return { page, faults };
}

const rowsOf = (table) => table.locator('tbody tr').evaluateAll((rows) =>
  rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
const boxOf = (shape) => shape.evaluate((element) => element.getBoundingClientRect().toJSON());

test('it shows who is in trouble, with plots, marks, days and gaps', async (context) => {
  const faults = { 10: 26, 20: 45, 30: -999 };
  const lines = Array.from({ length: 72 }, (_, hour) => {
    const line = (id, value) => `${START + 3600 * hour},${id},${value}\n`;
    const value = 20 + Math.sin(hour / 4);
    return line('sound', value) + (hour >= 36 && hour < 48 ? '' : line('faulty', faults[hour] ?? value));
  });
  const { page } = await openReport(context, {
    's.csv': `ts,id,v\n${lines.join('')}noon,sound,1\n`,
    's.esp': `CREATE STREAM s (ts TIME ZONE 'America/New_York', id KEY, v REAL UNIT '°C' ACCURACY 0.5) EVERY 1h;
      CREATE QUERY q AS FROM s FLAG v USING range(suspect => (-1000, 25), fail => (-1000, 40))
      SMOOTH v USING hampel POINT v > 0 AND v_flag <> 4 ELSE NULL;`,
  }, 's.esp', '--input', 's=s.csv');

  assert.equal(await page.locator('#summary h3').textContent(), 'Query q: 1 of 2 sensors in trouble');
  assert.match(await page.locator('#summary .figures').textContent(), /^132 rows · 131 values .* 2024-05-01 00:00 to /);
  assert.deepEqual((await rowsOf(page.locator('.rejects'))).map((row) => row.slice(0, 3)),
    [['stream s', 'bad_time', '1'], ['query q', 'point', '1']]);

  const card = page.locator('article').first();
  assert.equal(await card.locator('h3').textContent(), 'faulty · v');
  const [frame, raw] = await Promise.all(['.raw .frame', '.raw .line'].map((part) => boxOf(card.locator(part))));
  assert.ok(raw.width > 0.99 * frame.width && raw.height > 0.8 * frame.height && raw.bottom < frame.bottom);
  const [line, band] = await Promise.all(['.line', '.band'].map((part) => boxOf(card.locator(`.cleaned ${part}`))));
  assert.ok(band.top < line.top - 10 && band.bottom > line.bottom + 10);
  for (const [kind, hour] of [['suspect', 10], ['fail', 20], ['blanked', 20]]) {
    const { left, width } = await boxOf(card.locator(`.lanes .${kind}`));
    assert.equal(Math.round(71 * (left + width / 2 - frame.left) / frame.width), hour, kind);
  }
  assert.ok(await card.locator('.cleaned .mark.repaired').isVisible());

  for (const title of ['Days', 'Gaps']) await card.getByText(title, { exact: true }).click();
  await card.locator('.gap-list').waitFor();
  // Of 24 readings, the first day has lost two to faults, and the second one to a fault and twelve to the gap.
  assert.deepEqual(await rowsOf(card.locator('.day-list')),
    [['2024-05-01', '91.7%'], ['2024-05-02', '45.8%'], ['2024-05-03', '100%']]);
  assert.deepEqual(await rowsOf(card.locator('.gap-list')), [['2024-05-02 11:00', '2024-05-03 00:00', '13 h', '12']]);

  await card.locator('.chart').scrollIntoViewIfNeeded();
  const { left, top, width } = await boxOf(card.locator('.raw .frame'));
  const moveTo = (hour) => page.mouse.move(left + width * hour / 71, top + 20);
  await moveTo(30);
  assert.match(await card.locator('figcaption').textContent(), /^2024-05-02 06:00 · raw -999 · cleaned 2\d.* repaired/);
  await moveTo(50);
  await page.mouse.down();
  await moveTo(60);
  await page.mouse.up();
  assert.match(await card.locator('.time').first().textContent(), /^2024-05-03 0\d:00$/);
});

test('users\' text stays text, and the page can load nothing', async (context) => {
  const script = `-- ${MARKUP}\nCREATE STREAM "<b>" (ts TIME, id KEY, "${MARKUP}" REAL FROM 'v' UNIT '<i>');`;
  const { page, faults } = await openReport(context,
    { '<s>.esp': script, '<u>.csv': `ts,id,v\n1,${MARKUP},2\n<a>,x,1\n` },
    '<s>.esp', '--input', '<b>=<u>.csv');
  assert.equal(await page.locator('#script').textContent(), script);
  assert.equal(await page.locator('article h3').textContent(), `${MARKUP} · ${MARKUP}`);
  assert.match(await page.locator('#command').textContent(), / run '<s>.esp' --input '<b>=<u>.csv' --report qc.html$/);
  assert.match(await page.locator('.rejects').textContent(), /'<a>'/);
  assert.equal(await page.locator('img, a, b, i, s, u').count(), 0);
  assert.equal(await page.title(), 'Quality report: <s>.esp');

  assert.deepEqual(faults, []);
  const refusal = page.waitForEvent('console');
  await page.evaluate(() => { new Image().src = 'data:,'; });
  assert.match((await refusal).text(), /default-src 'none'/);
  faults.length = 0;
});

test('any sensor of a fleet can be found, and what is left out is said', async (context) => {
  const lines = Array.from({ length: 1200 }, (_, id) => `${START},m${id},1\n`);
  const { page } = await openReport(context, {
    's.csv': `ts,id,v\n${lines.join('')}`, 's.esp': 'CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1h;',
  }, 's.esp', '--input', 's=s.csv');
  assert.equal(await page.locator('.left-out').textContent(), 'Of 1,200 series, the worst 1,000 have plots and days.');
  assert.equal(await page.locator('article').count(), 20);
  await page.getByRole('button', { name: 'Show more plots (980 left)' }).click();
  assert.equal(await page.locator('article').count(), 40);
  await page.getByRole('searchbox').fill('m1199');
  assert.deepEqual(await page.locator('article h3').allTextContents(), ['m1199 · v']);
});

test('the report of the drift sample opens', async (context) => {
  cpSync(new URL('../../samples/drift', import.meta.url), folder, { recursive: true });
  execFileSync('python3', ['simulate.py'], { cwd: folder });
  const { page } = await openReport(context, {}, 'drift.esp', '--input', 'sondes=downloads/{probe}_*.csv');
  assert.deepEqual(await page.locator('article h3').allTextContents(), ['weir · ph', 'bridge · ph']);
  assert.deepEqual((await rowsOf(page.locator('.tables')))[0].slice(0, 2), ['visits', '6']);
  assert.equal((await rowsOf(page.locator('.files'))).length, 6);
  for (const part of ['.raw .line', '.cleaned .line', '.band', '.lanes .repaired']) {
    assert.ok((await boxOf(page.locator(part).first())).width > 0, part);
  }
});
