// The dialog that asks for a token.

import { forgetToken, hasToken, setToken } from './api.js';
import { byId } from './dom.js';

const dialog = byId('sign-in');

export const isSigningIn = () => dialog.open;

export function askForToken(problem = '') {
  byId('sign-in-error').textContent = problem;
  byId('sign-out').hidden = !hasToken();
  if (!dialog.open) dialog.showModal();
}

export function setUpSignIn(onClose) {
  byId('change-token').onclick = () => askForToken();
  byId('sign-out').onclick = () => {
    forgetToken();
    // Nothing that the token gave sight of should stay on the page.
    location.reload();
  };
  dialog.querySelector('form').onsubmit = (event) => {
    event.preventDefault();
    setToken(byId('token').value.trim());
    event.target.reset();
    dialog.close();
  };
  dialog.onclose = onClose;
}
