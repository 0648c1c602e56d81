// Drives the console in Chromium, each test against a daemon of its own.

import assert from 'node:assert/strict';
import { REFUSED, consoleTest, feedUntil, see } from './console-test.js';
import { CREATE_MOTES, Motes } from './motes.js';
import { waitForInk } from './page.js';

const CREATE_CLEAN = 'CREATE QUERY clean AS FROM motes POINT temp BETWEEN -10 AND 50 SMOOTH temp USING auto;';

async function runScript(page) {
  await page.getByRole('button', { name: 'Run', exact: true }).click();
  await see(page, '#script-status', /^Ran /);
}

consoleTest('the menu writes a model and a query, whose repairs are plotted', {
  files: { 'places.csv': 'mote,elevation\n1,120\n2,340\n' },
}, async ({ page, daemon, visit }) => {
  await daemon.ask(`${CREATE_MOTES} CREATE TABLE places FROM 'places.csv';`);
  await visit('live');
  await page.getByRole('link', { name: 'Build a query' }).click();
  await page.getByLabel('temp: lowest').fill('-10');
  await page.getByLabel('temp: highest').fill('50');
  await page.getByLabel('Context table').selectOption('places');
  await page.getByLabel('Family').selectOption('linear');
  await page.getByLabel('hour of the day').check();
  await page.getByLabel('Segment').fill('400');

  const script = await page.locator('#script').inputValue();
  assert.match(script, /POINT +temp BETWEEN -10 AND 50\nJOIN +places USING \(mote\)\nSMOOTH +temp USING model/);
  assert.match(script, /PREDICT temp FROM humidity, hour\(ts\) AS hour_of_day, elevation\nUSING +linear\n/);
  assert.match(script, /OVER 400 ROWS/);
  await runScript(page);
  await page.getByRole('link', { name: 'Plot clean_temp' }).click();
  await see(page, '#plot-empty', 'Waiting for readings on motes');

  await daemon.feed('motes', new Motes().next(600, { spikes: true }));
  await waitForInk(page, { raw: 30, cleaned: 300, band: 5000, repairs: 100 });
  await see(page, '#legend', /Error band ± \d.*Repairs [1-9]/);
});

consoleTest('the calibration shows which declared noise is too low', {}, async ({ page, daemon, visit }) => {
  await daemon.ask(`${CREATE_MOTES.replace('ACCURACY 0.3', 'NOISE 0.08')} CREATE QUERY q AS FROM motes;`);
  await visit('live');
  await see(page, '#calibration', 'No tests yet');
  await daemon.feed('motes', new Motes().next(1500));
  // The true noise is 0.25, so the bar reaches 0.82 standard deviations and holds 59%.
  await see(page, '#calibration tr:has(.badge.bad)', /^tempA reading, hidden and predicted(5[5-9]|6[0-3])[.%]/);
  await see(page, '#calibration tr:has(.badge.good)', /^humidityA reading, hidden and predicted9[89][.%]/);
});

consoleTest('every family of the menu runs, even with odd names', {}, async ({ page, daemon, visit }) => {
  await visit('build');
  await page.getByRole('button', { name: 'Start from an example' }).click();
  await page.getByRole('button', { name: 'Run', exact: true }).click();
  await page.getByLabel('Family').waitFor();
  await daemon.ask('CREATE STREAM "city air" (bus KEY, "NO2 ""ppb" REAL, "not" REAL);');
  await page.locator('[name=stream]').selectOption('city air');
  await page.getByLabel('not: highest').fill('1e3');
  await page.getByLabel('Outside its range').selectOption('blank');
  await page.getByLabel('A fit for each sensor').check();
  for (const family of ['best', 'linear', 'polynomial', 'gam', 'trend', 'auto']) {
    await page.getByLabel('Family').selectOption(family);
    await page.getByLabel('Query name').fill(`by ${family}`);
    await runScript(page);
    assert.match((await daemon.ask(`EXPLAIN "by ${family}";`)).statement, /"not" <= 1e3 ELSE NULL/);
  }
});

consoleTest('a tighter requirement brings a swap', { expectedErrors: REFUSED }, async ({ page, daemon, visit }) => {
  await daemon.ask(CREATE_MOTES);
  await visit('build');
  await page.getByLabel('Family').selectOption('auto');
  await page.getByLabel('Average to a confidence of').fill('5');
  await runScript(page);
  await page.getByRole('link', { name: 'Plot clean_temp' }).click();
  // Once readings come, the optimizer may swap at any time to save cost.
  await see(page, '#history', 'No swaps yet');
  const motes = new Motes();
  await daemon.feed('motes', motes.next(600));
  await waitForInk(page, { cleaned: 300, band: 5000 });
  await see(page, '#quality-status', /^met$/);

  await page.getByLabel('Limit of confidence(temp)').fill('0.25');
  await page.keyboard.press('Enter');
  await feedUntil(daemon, motes, see(page, '#history li', /smooth2?\.window .+ → .+requirement/));

  const requirements = async () => (await daemon.ask('SHOW QUALITY clean_temp;')).rows.map((row) => row.requirement);
  await page.getByLabel('Measure of the new requirement').selectOption('timeliness');
  await page.getByLabel('Limit of the new requirement').fill('soon');
  await page.keyboard.press('Enter');
  await see(page, '#alter-error', /./);
  await page.getByLabel('Limit of the new requirement').fill('10m');
  await page.keyboard.press('Enter');
  await see(page, '.requirement', 'timeliness');
  assert.deepEqual(await requirements(), ['confidence(temp) <= 0.25', 'timeliness <= 10m']);

  await page.getByRole('button', { name: 'Remove confidence(temp)' }).click();
  await page.getByLabel('Limit of confidence(temp)').waitFor({ state: 'detached' });
  assert.deepEqual(await requirements(), ['timeliness <= 10m']);
  await page.getByRole('button', { name: 'Remove timeliness' }).click();
  await see(page, '#requirements', 'None yet');
});

consoleTest('limits on the error, the rows and the bytes are added', {}, async ({ page, daemon, visit }) => {
  await daemon.ask(`${CREATE_MOTES} CREATE QUERY few AS FROM motes COMPRESS temp WITHIN AUTO(0 TO 1);`);
  await daemon.feed('motes', new Motes().next(100));
  await visit('live');
  const limits = [['error(temp)', '0.5'], ['rows', '50000/d'], ['bytes', '20MB/d']];
  for (const [term, limit] of limits) {
    await page.getByLabel('Measure of the new requirement').selectOption(term);
    await page.getByLabel('Limit of the new requirement').fill(limit);
    await page.keyboard.press('Enter');
    await page.getByLabel(`Limit of ${term}`, { exact: true }).waitFor();
  }
  const { rows } = await daemon.ask('SHOW QUALITY few;');
  assert.deepEqual(rows.map((row) => row.requirement), limits.map((limit) => limit.join(' <= ')));
});

consoleTest('a point is picked from the front', {}, async ({ page, daemon, visit }) => {
  await daemon.ask(`${CREATE_MOTES} CREATE QUERY calm AS FROM motes SMOOTH avg(temp) AS temp OVER AUTO(2s TO 20s);`);
  await visit('live');
  await page.getByRole('button', { name: 'Trade off' }).click();
  const pick = page.getByRole('button', { name: /^Pick / }).first();
  const motes = new Motes();

  // A point that has left the front since it was drawn is set by its values. Then another one is picked.
  for (let isPicked = false; !isPicked;) {
    await feedUntil(daemon, motes, pick.waitFor());
    const sent = page.waitForRequest((request) => /ALTER QUERY/.test(request.postData() ?? ''));
    await pick.click();
    isPicked = /PICK/.test((await sent).postData());
    await see(page, '#parameters', 'pinned');
    const { parameters } = await daemon.ask('SHOW QUALITY calm;');
    await see(page, '#history li', new RegExp(`→ ${parameters['smooth.window']}${isPicked ? 'pick' : 'set'}`));
    await page.getByRole('button', { name: 'Unpin' }).click();
    await page.getByRole('button', { name: 'Unpin' }).waitFor({ state: 'detached' });
  }
});

consoleTest('the editor marks an error at its place', { expectedErrors: REFUSED }, async ({ page, daemon, visit }) => {
  await daemon.ask(CREATE_MOTES);
  await visit('build');
  await page.getByLabel('Family').waitFor();
  const script = "SHOW STREAMS;\n\nCREATE QUERY q AS FROM motes\nWHERE mote <> 'Zürich 🌡' AND tmep > 0;";
  await page.locator('#script').fill(script);
  await see(page, '#script-status', /Line 4.*did you mean 'temp'/);
  assert.equal(await page.locator('#script-marks > :nth-child(4) mark').textContent(), 'tmep');

  await page.getByLabel('Family').selectOption('gam');
  assert.equal(await page.locator('#script').inputValue(), script, 'the menu leaves typed text alone');

  await page.getByRole('button', { name: /^Line 4/ }).click();
  await page.keyboard.type('temp');
  await page.keyboard.press('Control+Enter');
  await see(page, '#script-status', 'Ran 2 statements');
  await see(page, '#results td', 'motes');
  assert.equal(await page.locator('mark').count(), 0);
});

consoleTest('names that look like markup stay text', {}, async ({ page, daemon, visit }) => {
  const names = ['<script>', '<img src=x onerror=alert(1)>'];
  const motes = new Motes(names);
  await daemon.ask(`${CREATE_MOTES} ${CREATE_CLEAN} CREATE QUERY "<i>q" AS FROM motes WHERE mote = '<script>';`);
  await daemon.feed('motes', motes.next(60));
  const assertNoMarkup = async () => assert.equal(await page.locator('main :is(script, img, i)').count(), 0);

  await visit('live?query=clean');
  await page.locator('#live-sensor').selectOption({ label: '<script>' });
  await waitForInk(page, { cleaned: 300 });
  await page.locator('#plot').hover();
  await page.locator('#live-query').selectOption('<i>q');
  await page.locator('#legend .repair').waitFor({ state: 'detached' });
  await see(page, '#live-content:has(#legend .cleaned) #live-sensor', /^<script>$/);
  await assertNoMarkup();

  // These two have rows only while they are followed.
  const followed = ['health', 'rejects'].map((name) => page.waitForResponse(new RegExp(`/tail/sys\\.${name}`)));
  await Promise.all([...followed, page.getByRole('link', { name: 'Sensors' }).click()]);
  await daemon.feed('motes', motes.next(1).map((row) => ({ ...row, temp: 99 })));
  await daemon.feed('motes', motes.next(60).filter((row) => row.mote !== '<script>'));
  for (const name of names) await see(page, '#sensor-list td', name);
  await see(page, '#health tr', /<script>.*silent/);
  await see(page, '#rejects td', '<script>');
  await see(page, '#reasons tr', /clean.*point/);
  await page.getByRole('link', { name: 'Flow' }).click();
  await see(page, '#dag .name', '<i>q');
  await see(page, '#stages text', '<script>');
  await page.getByRole('link', { name: 'Build', exact: true }).click();
  await page.locator('#script').fill('SHOW SENSORS; -- <script>');
  await runScript(page);
  await see(page, '#results td', '<script>');
  await assertNoMarkup();
});

consoleTest('sensors whose values have causes are not called ok', {}, async ({ page, daemon, visit }) => {
  await daemon.ask(`${CREATE_MOTES} CREATE QUERY "<i>q" AS FROM motes POINT temp < 50 ELSE NULL
    FLAG temp USING range(suspect => (0, 30)) VIRTUALIZE cause(temp) AS temp_cause;`);
  const faults = { '<b>hot': (second) => (second % 4 === 0 ? 99 : null), once: (second) => (second === 9 ? 99 : null) };
  faults.warm = (second) => (second >= 50 && second < 80 ? 35 + second / 100 : null);
  const names = ['warm', 'sound', 'once', '<b>hot', 'gone'];
  const rows = new Motes(names).next(100).map((row, index) => ({ ...row, second: Math.floor(index / names.length) }))
    .filter(({ mote, second }) => mote !== 'gone' || second < 20)
    .map(({ second, ...row }) => ({ ...row, temp: faults[row.mote]?.(second) ?? row.temp }));
  await daemon.feed('motes', rows);
  await visit('sensors');
  await see(page, '#sensor-counts', '3 faulty2 ok');
  for (const line of [/^<b>hotfaultymotes.*25 point/, /^warmfaultymotes.*30 range/, /^gonefaulty silent/,
    /^onceok.*1 point/, /^soundok/]) await see(page, '#sensor-list tr', line);
  assert.equal(await page.locator('.causes', { hasText: '25 point' }).getAttribute('title'), '<i>q · temp: 25 point');
  await page.locator('#sensor-filter').fill('range');
  assert.deepEqual(await page.locator('#sensor-list td:first-child').allTextContents(), ['warm']);

  await visit('live');
  await page.locator('#live-sensor').selectOption({ label: 'warm' });
  await see(page, '#legend .doubt', 'Doubted 30');
  await waitForInk(page, { cleaned: 100, doubts: 100 });
});

consoleTest('the flow has rates, and every view fits a phone', {
  viewport: { width: 360, height: 740 }, colorScheme: 'dark',
}, async ({ page, daemon, visit }) => {
  await daemon.ask(`${CREATE_MOTES} ${CREATE_CLEAN} CREATE QUERY mean AS FROM clean MERGE avg(temp) AS temp;`);
  await visit('flow');
  await page.locator('#dag a', { hasText: 'mean' }).click();
  await see(page, '#stages .name', 'merge');
  assert.equal(await page.locator('#dag .edge').count(), 2);
  const flowing = ['#dag .stream', '#dag .query', '#stages'].map((part) => see(page, `${part} .figure`, /^[1-9]/));
  await feedUntil(daemon, new Motes(), Promise.all(flowing));

  const contents = { flow: '#stages svg', live: '#legend .entry', sensors: '#sensor-list td', build: '.range' };
  for (const [view, content] of Object.entries(contents)) {
    await page.locator(`nav [data-view=${view}]`).click();
    await see(page, content);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, view);
  }
});

consoleTest('a token is asked for, and kept for the tab', {
  config: 'tokens:\n  ops: {secret: admin-for-tests, role: admin}\n  wall: {secret: reader-for-tests, role: read}\n',
  expectedErrors: /status of 40[13]/,
}, async ({ page, daemon, visit }) => {
  const readings = new Motes().next(100).map((row) => `${JSON.stringify(row)}\n`).join('');
  await daemon.ask(`AUTH 'admin-for-tests'; ${CREATE_MOTES} ${CREATE_CLEAN} FEED motes;\n${readings}`);
  const signIn = async (secret) => {
    await page.locator('#token').fill(secret);
    await page.keyboard.press('Enter');
  };
  await visit('live');
  await signIn('not-the-right-one');
  await see(page, '#sign-in-error', 'does not know that token');
  await signIn('reader-for-tests');
  await waitForInk(page, { cleaned: 300 });
  await page.reload();
  await waitForInk(page, { cleaned: 300 });

  await page.getByLabel('Limit of the new requirement').fill('2');
  await page.keyboard.press('Enter');
  await see(page, '#alter-error', /./);
  await page.getByRole('button', { name: 'Token', exact: true }).click();
  await signIn('admin-for-tests');
  await page.getByRole('button', { name: 'Add' }).click();
  await see(page, '.requirement', 'confidence(temp)');
});

consoleTest('units are shown as text, on the columns that keep them', {}, async ({ page, daemon, visit }) => {
  const unit = '<i>°C</i>';
  await daemon.ask(`CREATE STREAM s (ts TIME, t REAL UNIT '${unit}') EVERY 1s LATENESS 0 REPLAY;
    CREATE QUERY q AS FROM s SMOOTH avg(t) AS mean, count(t) AS n OVER 2s;`);
  await daemon.feed('s', [0, 1, 2, 3, 4].map((step) => ({ ts: 1_700_000_000 + step, t: 20.5 })));
  await visit('live');
  await see(page, '#legend .cleaned', `20.5 ${unit}`);
  assert.deepEqual(await page.locator('#live-column option').allTextContents(), [`mean (${unit})`, 'n']);
  await page.locator('#live-column').selectOption('n');
  await see(page, '#legend .cleaned', /^Cleaned 2$/);
  await see(page, '#legend .raw', `20.5 ${unit}`);
  await visit('sensors');
  await see(page, '#sensor-list .reading', `20.5 ${unit}`);
  await visit('flow');
  await see(page, '#dag .stream', `t (${unit})`);
  await see(page, '#dag .query', `mean (${unit})`);
});

consoleTest('the page reconnects when the daemon is back', {
  config: 'scripts: [clean.esp]\n',
  files: { 'clean.esp': CREATE_MOTES + CREATE_CLEAN },
  expectedErrors: /net::ERR_/,
}, async ({ page, daemon, visit }) => {
  await visit('live');
  await see(page, '#plot-empty', 'Waiting');
  await daemon.stop();
  await see(page, '#connection', 'offline');
  await daemon.start();
  await daemon.feed('motes', new Motes().next(100));
  await see(page, '#connection', 'connected');
  await waitForInk(page, { raw: 30, cleaned: 300 });
});
