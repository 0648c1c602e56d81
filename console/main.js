// Shows one view at a time, and refreshes it every second.
//
// A view has `refresh(catalog, query)`, and `leave()` if it holds tails. Only the view in sight may hold any.

import { Alerts } from './alerts.js';
import { Refusal, Unreachable, hasToken } from './api.js';
import { BuildView } from './build-view.js';
import { fetchCatalog, findNamed } from './catalog.js';
import { byId } from './dom.js';
import { FlowView } from './flow-view.js';
import { LiveView } from './live-view.js';
import { currentRoute, linkTo } from './route.js';
import { SensorsView } from './sensors-view.js';
import { askForToken, isSigningIn, setUpSignIn } from './sign-in.js';

const REFRESH_MS = 1000;
const SLOWEST_REFRESH_MS = 5000;

const alerts = new Alerts();
let shown = null;
let query = null;
let stale = false;
let wake = () => {};

function refreshNow() {
  stale = true;
  wake();
}

const views = new Map([
  ['live', new LiveView(refreshNow)],
  ['flow', new FlowView()],
  ['sensors', new SensorsView(refreshNow)],
  ['build', new BuildView(refreshNow)],
]);

function showRoute() {
  const { view, query: named } = currentRoute();
  const name = views.has(view) ? view : 'sensors';
  shown = views.get(name);
  for (const link of document.querySelectorAll('nav a')) {
    link.href = linkTo(link.dataset.view, named);
    link.ariaCurrent = link.dataset.view === name ? 'page' : null;
    byId(link.dataset.view).hidden = link.dataset.view !== name;
  }
  refreshNow();
}

function showConnection(state, tone, trouble = '') {
  if (byId('connection').textContent !== state) byId('connection').textContent = state;
  byId('connection').className = `badge ${tone}`;
  if (byId('trouble').textContent !== trouble) byId('trouble').textContent = trouble;
  byId('trouble').hidden = !trouble;
  byId('change-token').hidden = !hasToken();
}

function showFailure(error) {
  if (error instanceof Unreachable) {
    showConnection('offline', 'bad', `${error.message} This is what it last said; the page will reconnect by itself.`);
  } else if (error instanceof Refusal && [401, 403].includes(error.status)) {
    showConnection('signed out', 'warn');
    const problem = error.status === 401 ? 'The daemon does not know that token.' : 'That token may not read.';
    askForToken(hasToken() ? problem : '');
  } else {
    showConnection('connected', 'warn', error.message);
    if (!(error instanceof Refusal)) reportError(error);
  }
}

async function refresh() {
  const active = document.hidden || isSigningIn() ? null : shown;
  for (const view of views.values()) if (view !== active) view.leave?.();
  if (!active) return;
  const catalog = await fetchCatalog();
  alerts.show(catalog);
  // A new query does not take the place of the one in sight.
  query = (findNamed(catalog.queries, currentRoute().query ?? query) ?? catalog.queries[0])?.name;
  await active.refresh(catalog, query);
  showConnection('connected', catalog.faults.length > 0 ? 'warn' : 'good', catalog.faults.join('. '));
}

addEventListener('hashchange', showRoute);
document.addEventListener('visibilitychange', refreshNow);
setUpSignIn(refreshNow);
showRoute();

// One refresh at a time, so that a slow daemon is never sent a pile of them, and is mostly left alone.
for (;;) {
  stale = false;
  const start = performance.now();
  await refresh().catch(showFailure);
  if (stale) continue;
  await new Promise((resolve) => {
    wake = resolve;
    setTimeout(resolve, Math.min(SLOWEST_REFRESH_MS, Math.max(REFRESH_MS, 4 * (performance.now() - start))));
  });
}
