// The view and the chosen query live in the address, so that links, reloads and Back all work.

export function currentRoute() {
  const [view, parameters] = location.hash.slice(1).split('?');
  return { view, query: new URLSearchParams(parameters).get('query') };
}

export const linkTo = (view, query) => (query ? `#${view}?${new URLSearchParams({ query })}` : `#${view}`);
