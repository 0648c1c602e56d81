// The view and what it shows live in the address, so that links, reloads and Back all work.

const KEY_PREFIX = 'key.';

// `query` is a query or a stream, and `keys` are those of a sensor.
export function currentRoute() {
  const [, view, search] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const parameters = [...new URLSearchParams(search)];
  const isKey = ([name]) => name.startsWith(KEY_PREFIX);
  const keys = parameters.filter(isKey).map(([name, value]) => [name.slice(KEY_PREFIX.length), value]);
  return { ...Object.fromEntries(parameters.filter((pair) => !isKey(pair))), view, keys: Object.fromEntries(keys) };
}

// As both the page's address and a tail's name a sensor.
export const keyParameters = (keys) =>
  Object.fromEntries(Object.entries(keys).map(([name, value]) => [KEY_PREFIX + name, value]));

export function searchOf(parameters) {
  const search = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null)));
  return search && `?${search.replaceAll('%3A', ':').replaceAll('%2F', '/')}`;
}

export const linkTo = (view, query, { keys = {}, ...rest } = {}) =>
  `#${view}${searchOf({ query, ...keyParameters(keys), ...rest })}`;

// A null takes a parameter out.
export function changeRoute(changes) {
  const { view, query, ...rest } = { ...currentRoute(), ...changes };
  location.assign(linkTo(view, query, rest));
}
