// Builds and updates elements. Data only ever becomes a text node or an attribute, never markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...present(children));
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.dataset?.key !== fresh.dataset?.key) {
    old.replaceWith(fresh);
  } else if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else {
    for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    old.onclick = fresh.onclick;
    old.onsubmit = fresh.onsubmit;
    render(old, [...fresh.childNodes]);
  }
}

// Updates in place, so that focus, scrolling and half-typed text outlive each refresh.
// An element whose `data-key` changes is replaced instead.
export function render(parent, ...children) {
  const fresh = present(children).map((child) => (child instanceof Node ? child : document.createTextNode(child)));
  const old = [...parent.childNodes];
  fresh.forEach((child, index) => (index < old.length ? patch(old[index], child) : parent.append(child)));
  old.slice(fresh.length).forEach((child) => child.remove());
}

// Options are values, or pairs of a value and its label. The choice stays if it is still on offer.
export function setOptions(select, options, preferred) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const choice = [select.value, preferred].find((wanted) => pairs.some(([value]) => value === wanted));
  const hadOptions = select.length > 0;
  render(select, pairs.map(([value, label]) => html('option', { value }, label)));
  const value = (hadOptions ? choice : preferred ?? choice) ?? pairs[0]?.[0] ?? '';
  if (select.value !== value) select.value = value;
  select.disabled = pairs.length === 0;
}
