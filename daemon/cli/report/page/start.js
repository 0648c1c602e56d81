// Lays out the report. The files of this folder become one script, in the order of their names, and this one is last.
/* global document */
import { folded, html, paged, table } from './dom.js';
import { fleet } from './fleet.js';
import { counted, countsText, whole } from './format.js';

const orNothing = (number) => (typeof number === 'number' ? whole(number) : '');

function accountsPart(accounts) {
  const name = (account) => `${account.kind} ${account.name}`;
  const rejects = accounts.flatMap((its) =>
    its.rejects.map(({ reason, count, example }) => [name(its), reason, whole(count), example]));
  const causes = accounts.flatMap((its) =>
    its.causes.map(({ column, counts }) => [name(its), column, countsText(counts)]));
  return html('section', {}, html('h2', {}, 'Readings, rejects and causes'),
    table('accounts', ['', '#Received', '#Passed on', '#Rejected'], accounts.filter(({ kind }) => kind !== 'model')
      .map((its) => [name(its), ...[its.received, its.passed, its.rejected].map(orNothing)])),
    rejects.length > 0 ? table('rejects', ['Rejected by', 'Reason', '#Count', 'Rule or example'], rejects)
      : html('p', {}, 'Nothing was rejected.'),
    causes.length > 0 && table('causes', ['Causes given by', 'Column', 'Counts'], causes));
}

function originPart({ files, file_count: fileCount, tables, command, script_path: path, script, summary, version }) {
  const list = html('div', {});
  const more = paged(files, 100, 'files', (shown) =>
    list.replaceChildren(table('files', ['Stream', 'File', '#Bytes', '#Rows'],
      shown.map((file) => [file.stream, file.path, orNothing(file.bytes), whole(file.rows)]))));
  return html('section', {}, html('h2', {}, 'How it was made'),
    html('h3', {}, `Command, with Decant ${version}`), html('pre', { id: 'command' }, command),
    folded('What it printed', () => html('pre', { id: 'printed' }, summary)),
    html('h3', {}, `Script ${path}`), html('pre', { id: 'script' }, script),
    tables.length > 0 && [html('h3', {}, counted(tables.length, 'table')),
      table('tables', ['Table', '#Rows', 'Statement'],
        tables.map((its) => [its.name, whole(its.rows), its.statement]))],
    html('h3', {}, counted(fileCount, 'input file'),
      files.length < fileCount && `, of which the first ${whole(files.length)} are listed`),
    list, more);
}

function start(data) {
  const fleets = data.sections.map(fleet);
  document.title = `Quality report: ${data.script_path}`;
  document.body.append(html('main', {}, html('h1', {}, document.title),
    html('section', { id: 'summary' }, html('h2', {}, 'Summary'), fleets.map(({ summary }) => summary),
      html('p', { class: 'note' }, 'A sensor is in trouble if a column is under 95% complete, if over 5% of its '
        + 'readings have a cause, a flag or were rejected, or if it is silent at the end.')),
    accountsPart(data.accounts), fleets.map(({ sensors }) => sensors), originPart(data)));
}

start(JSON.parse(document.getElementById('data').textContent));
