// Ways in which the console has misled its users, or failed them.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { REFUSED, consoleTest, see } from './console-test.js';
import { CREATE_MOTES, Motes } from './motes.js';
import { inkOfColumns, waitForInk } from './page.js';

const START = 1_700_000_000;

// Those that reach past their card, or make it scroll sideways.
const cutOff = (page, selector) => page.locator(selector).evaluateAll((elements) => elements.filter((element) => {
  const [own, card] = [element, element.closest('.card')].map((each) => each.getBoundingClientRect());
  return own.left < card.left || own.right > card.right || card.right > innerWidth;
}).map((element) => element.textContent));

consoleTest('a limit on "PM2.5" is edited, a refused one goes, and Flow shows the one in force', {
  expectedErrors: REFUSED,
}, async ({ page, daemon, visit }) => {
  await daemon.ask(`CREATE STREAM air (ts TIME, "PM2.5" REAL ACCURACY 1) EVERY 1s REPLAY;
    CREATE QUERY q AS FROM air REQUIRE accuracy("PM2.5") <= 7;`);
  await daemon.feed('air', Array.from({ length: 300 }, (_, step) => ({ ts: START + step, 'PM2.5': step % 9 })));
  await visit('live');
  const limit = page.getByLabel('Limit of accuracy(PM2.5)');
  await see(page, '.requirement .badge', /^met$/);
  await limit.fill('0.5');
  await see(page, '.requirement .badge', 'not applied');
  await limit.press('Enter');
  await see(page, '#alter-error', /<= 0\.5 was not applied/);
  assert.equal(await limit.inputValue(), '7');
  await see(page, '.requirement .badge', /^met$/);

  await limit.fill('3');
  await limit.press('Enter');
  await page.locator('#alter-error').waitFor({ state: 'hidden' });
  await page.getByLabel('Measure of the new requirement').selectOption('completeness("PM2.5")');
  await page.getByLabel('Limit of the new requirement').fill('50%');
  await page.keyboard.press('Enter');
  await see(page, '.requirement', 'completeness');
  assert.deepEqual((await daemon.ask('SHOW QUALITY q;')).rows.map((row) => row.limit), [3, 0.5]);

  await visit('flow');
  await see(page, '#statement',
    /^CREATE QUERY q AS FROM air REQUIRE accuracy\("PM2.5"\) <= 3, completeness\S+ >= 0.5;$/);
});

consoleTest('digits follow the error bar, and the axis has room for them', {}, async ({ page, daemon, visit }) => {
  await daemon.ask(`CREATE STREAM s (ts TIME, pa REAL ACCURACY 1.5 NOISE 0, tiny REAL ACCURACY 0.0000002 NOISE 0)
    EVERY 1s LATENESS 0 REPLAY; CREATE QUERY q AS FROM s;`);
  await daemon.feed('s', [4, 1, 3, 2, 0].map((step, second) =>
    ({ ts: START + second, pa: 101_326.004 + step, tiny: -0.012345678912 + step / 1e6 })));
  await daemon.ask('FLUSH s;');
  await visit('sensors');
  await see(page, '#sensor-list .reading', /^pa 101,326$/);
  await visit('live');
  for (const [column, legend, label] of [['pa', 'Raw 101,326Cleaned 101,326Error band ± 1.5', /^101,3\d\d$/],
    ['tiny', 'Cleaned -0.01234568Error band ± 0.0000002', /^-0\.01234\d*$/]]) {
    await page.locator('#live-column').selectOption(column);
    await see(page, '#legend', legend);
    const labels = await page.locator('.dygraph-axis-label-y').evaluateAll((elements) => elements.map((element) =>
      ({ text: element.textContent, fits: element.scrollWidth <= element.parentElement.clientWidth })));
    assert.ok(new Set(labels.map(({ text }) => text)).size === labels.length && labels.length >= 4);
    for (const { text, fits } of labels) assert.ok(label.test(text) && fits, text);
  }
});

consoleTest('line and band go on when the window grows, and break at a gap', {}, async ({ page, daemon, visit }) => {
  await daemon.ask(`${CREATE_MOTES} CREATE QUERY q AS FROM motes SMOOTH avg(temp) AS temp OVER AUTO(2s TO 60s);
    ALTER QUERY q SET smooth.window = 2s;`);
  const motes = new Motes(['1']);
  await daemon.feed('motes', motes.next(200));
  motes.next(100);
  await daemon.feed('motes', motes.next(120));
  await daemon.ask('ALTER QUERY q SET smooth.window = 60s;');
  await daemon.feed('motes', motes.next(600));
  await daemon.ask('FLUSH motes;');
  await visit('live?from=2024-03-01T10:00:00Z&to=2024-03-01T10:16:40Z&raw=');
  await see(page, '#legend', '10:16:00 UTC');
  await waitForInk(page, { cleaned: 300, band: 3000 });
  // The axis is 1,000 s long, so the gap is from 20% to 30% of it, and the wide windows start at 42%.
  const [before, gap, wide] = await inkOfColumns(page, [[0.08, 0.2], [0.26, 0.3], [0.55, 0.9]]);
  assert.deepEqual({ before, gap, wide }, { before: 1, gap: 0, wide: 1 });
});

consoleTest('readings for an unknown stream, a sink that is down and a model with no fit are shown', {
  // Nothing listens on the port of this server once it has been closed.
  config: async () => {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address();
    await server[Symbol.asyncDispose]();
    return `sinks:\n  store: {to: "tcp://127.0.0.1:${port}"}\n`;
  },
}, async ({ page, daemon, visit }) => {
  await daemon.ask(`${CREATE_MOTES} CREATE QUERY q AS FROM motes INTO store;
    CREATE MODEL hopeless ON (FROM motes POINT temp < 0 ELSE NULL) PREDICT temp FROM humidity TRAIN OVER 20 ROWS;
    CREATE MODEL starved ON motes PREDICT temp FROM humidity TRAIN OVER 5000 ROWS;`);
  await fetch(`${daemon.origin}/write`, { method: 'POST', body: 'mots,mote=1 temp=1\nmots,mote=2 temp=1' });
  await visit('');
  await see(page, '#reasons tr', /unknown_stream2.*mots/);
  await see(page, '#alerts li', /No stream has taken 2 readings: unknown_stream/);
  assert.equal(await page.getByText('Nothing has been rejected').count(), 0);

  await daemon.feed('motes', new Motes().next(100));
  await see(page, '#alerts li', /^The sink store is down, with \d+ rows waiting: ./);
  await see(page, '#alerts li', /^The model hopeless has never been fitted: ./);
  await see(page, '#alerts li', /^The model starved has no fit yet/);
  await visit('flow');
  await see(page, '#dag .sink.faulty', /store.*down/s);
  await see(page, '#dag .model.faulty', /hopeless.*no fit/s);
});

consoleTest('each window has one lasting connection, and six go on side by side', {},
  async ({ page, daemon, visit }) => {
    await daemon.ask(`${CREATE_MOTES} CREATE QUERY q AS FROM motes;`);
    await daemon.feed('motes', new Motes(['1']).next(20));
    const open = new Set();
    page.on('request', (request) => request.url().includes('/tail') && open.add(request));
    for (const end of ['requestfinished', 'requestfailed']) page.on(end, (request) => open.delete(request));
    await visit('live');
    await see(page, '#legend', /Raw \d.*Cleaned \d/);
    assert.ok(open.size <= 1, [...open].map((request) => request.url()).join(' '));

    const windows = [page];
    while (windows.length < 6) {
      windows.push(await page.context().newPage());
      await windows.at(-1).goto(`${daemon.origin}/#live`);
      await see(windows.at(-1), '#legend .cleaned');
    }
    await daemon.feed('motes', [{ ts: '2024-03-01T10:00:20Z', mote: '1', temp: 77 }]);
    await daemon.ask('FLUSH motes; CREATE QUERY later AS FROM motes;');
    for (const each of windows) {
      await see(each, '#legend .cleaned', '77');
      await see(each, '#live-query', 'later');
    }
  });

consoleTest('a reload keeps the typed script', {}, async ({ page, daemon, visit }) => {
  await daemon.ask(CREATE_MOTES);
  await visit('build');
  await page.getByLabel('Family').waitFor();
  await page.locator('#script').fill('SHOW STREAMS; -- mine');
  await page.reload();
  await page.getByRole('button', { name: "Replace with the menu's" }).waitFor();
  assert.equal(await page.locator('#script').inputValue(), 'SHOW STREAMS; -- mine');
});

consoleTest('long names hide no column, and a wide flow fits 1280 pixels', {}, async ({ page, daemon, visit }) => {
  const long = (letter) => letter.repeat(120);
  const readers = Array.from({ length: 9 }, (_, number) => `CREATE QUERY q${number} AS FROM ${long('s')};`);
  await daemon.ask(`CREATE STREAM ${long('s')} (ts TIME, id KEY, ${long('c')} REAL, b REAL, c REAL) EVERY 1s REPLAY;
    CREATE QUERY ${long('p')} AS FROM ${long('s')} POINT b < 9 ELSE NULL POINT c < 15; ${readers.join('')}
    CREATE QUERY joined AS FROM q1 JOIN (FROM q2 SELECT b AS other) USING (id) WITHIN 1s;`);
  await visit('sensors');
  await daemon.feed(long('s'), Array.from({ length: 20 }, (_, step) =>
    ({ ts: START + step, id: 'k'.repeat(900), [long('c')]: step, b: step, c: step })));
  await see(page, '#sensor-list td', 'point');
  await see(page, '#reasons td', 'point');
  assert.deepEqual(await cutOff(page, '#sensors :is(th, td)'), []);

  await visit('flow?query=joined');
  await see(page, '#stages .name', 'join');
  assert.deepEqual(await cutOff(page, '#flow :is(.node, th, td, pre)'), []);
  const widths = await page.locator('.node rect').evaluateAll((boxes) =>
    boxes.map((box) => box.getBoundingClientRect().width));
  assert.ok(widths.length > 12 && Math.min(...widths) > 180, 'the graph is not shrunk to fit');

  await visit('live');
  await see(page, '#legend .cleaned');
  assert.deepEqual(await cutOff(page, '#live :is(select, input, button, th, td):visible'), []);
});
