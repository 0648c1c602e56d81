// Builds elements. Whatever is no element becomes text, so data never becomes markup.
/* global document */

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// A heading that starts with # is that of numbers.
export function table(name, headings, rows) {
  const kinds = headings.map((heading) => ({ class: heading.startsWith('#') ? 'number' : '' }));
  return html('div', { class: `table ${name}` }, html('table', {},
    html('thead', {}, html('tr', {}, headings.map((heading, i) => html('th', kinds[i], heading.replace(/^#/, ''))))),
    html('tbody', {}, rows.map((cells) => html('tr', {}, cells.map((cell, i) => html('td', kinds[i], cell)))))));
}

// Its content is made when it is first opened.
export function folded(title, content) {
  const details = html('details', {}, html('summary', {}, title));
  details.addEventListener('toggle', () => details.append(content()), { once: true });
  return details;
}

// Shows the items a page at a time. `draw` gets all that are shown so far.
export function paged(items, size, noun, draw) {
  let shown = 0;
  const button = html('button', { type: 'button', onclick: showMore });
  function showMore() {
    shown = Math.min(items.length, shown + size);
    draw(items.slice(0, shown));
    button.textContent = `Show more ${noun} (${(items.length - shown).toLocaleString('en')} left)`;
    button.hidden = shown === items.length;
  }
  showMore();
  return button;
}
