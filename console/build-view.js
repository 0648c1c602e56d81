// The menu beside the editor that it writes into.

import { run } from './api.js';
import { fetchCatalog, findNamed } from './catalog.js';
import { byId, html, render } from './dom.js';
import { Editor } from './editor.js';
import { plural } from './format.js';
import { Menu } from './menu.js';
import { drawResults } from './results.js';
import { linkTo } from './route.js';

const EXAMPLE = `-- Readings then look like: motes,room=a,mote=1 temp=21.5,humidity=40
CREATE STREAM motes (
  ts TIME, room KEY, mote KEY,
  temp REAL ACCURACY 0.5,
  humidity REAL ACCURACY 2
) EVERY 1s;
`;

export class BuildView {
  #editor = new Editor(() => this.#run());
  #menu;
  #menuScript = '';
  #running = false;
  #refreshNow;

  constructor(refreshNow) {
    this.#refreshNow = refreshNow;
    this.#menu = new Menu((script) => this.#offer(script), refreshNow);
    byId('run').onclick = () => this.#run();
    byId('example').onclick = () => (this.#editor.text = EXAMPLE);
    byId('script').addEventListener('input', () => this.#offerReplacement());
    byId('use-menu').onclick = () => {
      this.#editor.text = this.#menuScript;
      this.#offerReplacement();
      byId('script').focus();
    };
  }

  refresh(catalog) {
    return this.#menu.refresh(catalog);
  }

  // The menu never overwrites what the user has typed.
  #offer(script) {
    if (['', this.#menuScript, EXAMPLE].includes(this.#editor.text)) this.#editor.text = script;
    this.#menuScript = script;
    this.#offerReplacement();
  }

  #offerReplacement() {
    byId('use-menu').hidden = ['', this.#editor.text].includes(this.#menuScript);
  }

  async #run() {
    const script = this.#editor.text;
    if (this.#running || !script.trim()) return;
    this.#running = true;
    render(byId('results'));
    try {
      const before = await fetchCatalog();
      const replies = await run(script);
      const after = await fetchCatalog().catch(() => before);
      const created = after.queries.filter(({ name }) => !findNamed(before.queries, name));
      const links = created.map(({ name }) => [' ', html('a', { href: linkTo('live', name) }, `Plot ${name}`)]);
      this.#editor.showStatus('success', `Ran ${plural(replies.length, 'statement')}.`, links);
      render(byId('results'), drawResults(replies));
      this.#refreshNow();
    } catch (error) {
      // The place of an error means nothing in text that has been edited since.
      this.#editor.showError(script === this.#editor.text ? error : { message: error.message });
    } finally {
      this.#running = false;
    }
  }
}
