// A person reviews a fleet: finds a sensor, looks through its history, and marks what they find there.

import assert from 'node:assert/strict';
import { setTimeout as pause } from 'node:timers/promises';
import { consoleTest, see } from './console-test.js';
import { CREATE_MOTES, Motes } from './motes.js';
import { dragOverPlot, inkOfColumns, waitForInk } from './page.js';
import { startPostgres } from './postgres.js';

const MONDAY = Date.parse('2024-05-06T00:00:00Z') / 1000;
const SLOTS_A_DAY = 144;
const SLOTS = 7 * SLOTS_A_DAY;
const WORST = "o'hare-1777";

// Each hour's mean is 20, but for Wednesday's from 10:00, which is 32. So Wednesday's is 20.5.
const temperature = (slot) => 20 + [-0.5, 0.3, -0.1, 0.5, -0.3, 0.1][slot % 6] + (Math.floor(slot / 6) === 58 ? 12 : 0);

// Two sensors have sent for a week, and on Sunday some of their readings are wild. The others are new.
function fleet() {
  const wildEvery = { [WORST]: 3, 'mote-12': 10 };
  const names = Array.from({ length: 2500 }, (_, number) => (number === 1777 ? WORST : `mote-${number}`));
  return Array.from({ length: SLOTS }, (_, slot) => (slot < SLOTS - 2 ? Object.keys(wildEvery) : names).map((mote) => {
    const isWild = slot >= SLOTS - SLOTS_A_DAY && slot % wildEvery[mote] === 0;
    return { ts: MONDAY + 600 * slot, mote, temp: isWild ? 60 : temperature(slot) };
  })).flat();
}

async function showRange(page, from, to) {
  await page.getByLabel('From (UTC)', { exact: true }).fill(from);
  await page.getByLabel('To', { exact: true }).fill(to);
  await page.keyboard.press('Enter');
}

const waitForValue = (page, selector, value) =>
  page.waitForFunction(([field, wanted]) => document.querySelector(field).value === wanted, [selector, value]);

let database;

consoleTest('an hour of the worst of 2,500 sensors is marked bad, and its daily mean changes in the database', {
  config: async (context) => {
    database = await startPostgres(context);
    return `sinks:\n  db: {to: "${database.url}", table: daily}\n`;
  },
  expectedErrors: /net::ERR_/,
}, async ({ page, daemon, visit }) => {
  await daemon.ask(`CREATE STREAM motes (ts TIME, mote KEY, temp REAL ACCURACY 0.3) EVERY 10m REPLAY HISTORY 30d;
    CREATE QUERY daily AS FROM motes POINT temp < 50 ELSE NULL SMOOTH avg(temp) AS temp OVER 1d INTO db HISTORY 30d;`);
  await daemon.feed('motes', fleet());
  const waitForStoredMean = async (mote, mean) => {
    while ((await daemon.ask('SHOW SINKS;')).rows[0].written === 0) await pause(100);
    const query = `SELECT temp FROM daily WHERE mote = $$${mote}$$ AND ts = '2024-05-08'`;
    while (!(Math.abs((await database.rows(query))[0]?.temp - mean) < 1e-9)) await pause(100);
  };
  await waitForStoredMean(WORST, 20.5);

  await visit('');
  await see(page, '#sensor-counts', '2 faulty2,498 ok');
  await see(page, '#sensor-list tbody tr:first-child', new RegExp(`^${WORST}faulty.*48 point`));
  await page.getByRole('button', { name: 'Next' }).click();
  await see(page, '#sensor-place', '51 to 100 of 2,500 sensors');
  await page.getByLabel('Filter the sensors').fill('mote-249');
  await see(page, '#sensor-place', '1 to 11 of 11 that match, among 2,500');
  await page.getByLabel('Filter the sensors').fill('');
  await page.getByRole('button', { name: '2 faulty' }).click();
  await see(page, '#sensor-place', '1 to 2 of 2 that match');
  await page.locator('#sensor-list a').first().click();

  await see(page, '#live-sensor:has(:checked)', WORST);
  await page.getByLabel('Span').selectOption({ label: 'Last week' });
  await waitForValue(page, '#live-from', '2024-05-06 00:00:00');
  await waitForInk(page, { raw: 500, cleaned: 300 });
  await showRange(page, '2024-05-08 06:00', '2024-05-08 16:00');
  await see(page, '#legend', /Cleaned 20\.5.*2024-05-08 00:00:00/);

  // From 09:55 to 10:55.
  await page.getByRole('button', { name: 'Select a stretch' }).click();
  await dragOverPlot(page, 235 / 600, 295 / 600);
  const note = "Ann's heater <b>'); DROP QUERY daily; --";
  await page.getByLabel('Note').fill(note);
  await page.getByRole('button', { name: 'Mark bad' }).click();
  await see(page, '#legend', /Cleaned 20Error.*Marked bad 96% complete/);
  await waitForStoredMean(WORST, 20);
  await waitForStoredMean('mote-12', 20.5);

  await daemon.stop();
  await daemon.start();
  await page.reload();
  await see(page, '#marks tr', /^2024-05-08 09:5\d:\d\d2024-05-08 10:5\d:\d\dtempbad/);
  assert.equal(await page.locator('#marks td.prose').textContent(), note);
  await see(page, '#legend', /Cleaned 20Error/);

  await page.getByRole('button', { name: /^Remove the mark/ }).click();
  await see(page, '#legend', /Cleaned 20\.5/);
  await waitForStoredMean(WORST, 20.5);

  await page.getByLabel('Find a sensor').fill('mote-2499');
  await see(page, '#live-found', '1 of 2,500 match');
  await page.locator('#live-sensor').selectOption({ label: 'mote-2499' });
  await see(page, '#plot-empty', 'This sensor has no rows in this span');
});

consoleTest('a repair is undone', {}, async ({ page, daemon, visit }) => {
  await daemon.ask(`${CREATE_MOTES} CREATE QUERY clean AS FROM motes SMOOTH temp USING auto;`);
  const rows = new Motes(['1']).next(600);
  rows[300].temp = 45;
  await daemon.feed('motes', rows);
  await visit('live?from=2024-03-01T10:04:55Z&to=2024-03-01T10:05:00.5Z');
  await see(page, '#legend', /Raw 45Cleaned \d\d\..*Repairs 1.*repaired/);
  await page.getByLabel('Mark from').fill('2024-03-01 10:05');
  await page.getByLabel('Until').fill('2024-03-01 10:04');
  await page.getByRole('button', { name: 'Undo repairs' }).click();
  await see(page, '#mark-error', 'The end must be after the start');
  await page.getByLabel('Until').fill('2024-03-01 10:05:01');
  await page.getByRole('button', { name: 'Undo repairs' }).click();
  await see(page, '#legend', /Raw 45Cleaned 45Error.*Repairs 0Not to be repaired/);
});

consoleTest('a long span is thinned, and a zoom fetches its detail', {}, async ({ page, daemon, visit }) => {
  await daemon.ask(`${CREATE_MOTES} CREATE QUERY mean AS FROM motes MERGE avg(temp) AS temp;`);
  const rows = new Motes(['1']).next(7200);
  rows[4000].temp = 99;
  await daemon.feed('motes', rows);
  await visit('sensors');
  await page.getByRole('link', { name: '1', exact: true }).click();
  await waitForValue(page, '#live-query', 'motes');
  await page.getByLabel('Span').selectOption({ label: 'Last day' });
  await see(page, '#plot-note', 'thinned to the lowest and the highest of each 15 s');
  await see(page, '.dygraph-axis-label-y', '100');

  await dragOverPlot(page, 0.54, 0.57);
  await page.waitForURL(/from=2024-03-01T11:0[45].*to=2024-03-01T11:08/);
  await page.locator('#plot-note').waitFor({ state: 'hidden' });
  await see(page, '.dygraph-axis-label-y', '100');

  await showRange(page, '2024-02-30', '2024-03-02');
  await see(page, '#range-error', 'Write times in UTC');
  await showRange(page, '2024-03-01 10:05', '2024-03-01 10:15');
  await see(page, '#legend', '10:14:59 UTC');
  await page.getByRole('button', { name: 'Earlier' }).click();
  await see(page, '#legend', '10:04:59 UTC');
  assert.deepEqual(await inkOfColumns(page, [[0.1, 0.45], [0.6, 0.9]]), [0, 1]);
  await page.getByRole('button', { name: 'Later' }).click();
  await page.reload();
  await waitForValue(page, '#live-from', '2024-03-01 10:05:00');
  await page.getByRole('button', { name: 'Reset zoom' }).click();
  await waitForValue(page, '#live-span', '24h');
});
