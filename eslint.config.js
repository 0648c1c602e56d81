import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build/', 'build-*/', 'lens/'] },
  js.configs.recommended,
  {
    rules: {
      'max-len': ['error', { code: 120 }],
      // Names come from devices, and must stay text.
      'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) =>
        ({ property, message: 'Build elements with dom.js.' }))],
    },
  },
  { files: ['console/**'], languageOptions: { globals: { ...globals.browser, Dygraph: 'readonly' } } },
  // Tests also hold functions that run in the page.
  { files: ['tests/console/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
