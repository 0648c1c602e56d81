// A plain text area over a coloured copy of its text, which the daemon checks as it is typed.
// What has been typed outlives a reload.

import { check } from './api.js';
import { byId, html, render } from './dom.js';
import { highlight, locate } from './highlight.js';

const CHECK_DELAY_MS = 350;
const DRAFT_KEY = 'decant.script';

export class Editor {
  #area = byId('script');
  #timer = null;
  // Counts edits and verdicts, so that a check that comes back late is dropped.
  #version = 0;

  constructor(onRun) {
    this.#area.value = sessionStorage.getItem(DRAFT_KEY) ?? '';
    this.#area.oninput = () => {
      sessionStorage.setItem(DRAFT_KEY, this.text);
      this.#edited();
    };
    this.#area.onkeydown = (event) => {
      if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      onRun();
    };
    this.#edited();
  }

  get text() {
    return this.#area.value;
  }

  set text(script) {
    this.#area.value = script;
    sessionStorage.removeItem(DRAFT_KEY);
    this.#edited();
  }

  showStatus(tone, ...content) {
    this.#settle(null, tone, content);
  }

  showError(error) {
    const place = locate(this.text, error);
    const jump = () => {
      this.#area.focus();
      this.#area.setSelectionRange(place.lineStart + place.start, place.lineStart + place.end);
    };
    const link = place &&
      html('button', { type: 'button', class: 'link', onclick: jump }, `Line ${error.line}, column ${error.column}`);
    this.#settle(place, 'problem', [link, place && ': ', error.message]);
  }

  #settle(place, tone, content) {
    clearTimeout(this.#timer);
    this.#version++;
    render(byId('script-marks'), highlight(this.text, place));
    this.#area.ariaInvalid = String(Boolean(place));
    byId('script-status').className = tone;
    render(byId('script-status'), content);
  }

  #edited() {
    this.showStatus('hint', 'Ctrl+Enter runs the script, whole or not at all.');
    if (this.text.trim()) this.#timer = setTimeout(() => this.#check(), CHECK_DELAY_MS);
  }

  async #check() {
    const version = this.#version;
    const error = await check(this.text).then(() => null, (refusal) => refusal);
    if (version !== this.#version) return;
    if (error) this.showError(error);
    else this.showStatus('hint', 'No errors. Ctrl+Enter runs it.');
  }
}
