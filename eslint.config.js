// Lint rules for all JavaScript in the repository.

import js from "@eslint/js";
import globals from "globals";

const browserSource = [
  "evidence/pages/**",
  "fixtures/apps/**",
  "fixtures/page/**",
  "fixtures/view/**",
  "harness/**",
  "reference-host/web/**",
];

export default [
  { ignores: ["target/", "dist/", "results/"] },
  js.configs.recommended,
  {
    files: ["**/*.{js,mjs,cjs,jsx}"],
    languageOptions: { parserOptions: { ecmaFeatures: { jsx: true } } },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { ignores: browserSource, languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["**/*.cjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  // Profiles bring glue for both sides of a host, and browser tests hand functions to a page.
  {
    files: [...browserSource, "fixtures/glue/**", "fixtures/profiles/**", "patches/**", "bench/**", "cli/tests/**"].map(
      (folder) => `${folder}/*.{js,mjs,jsx}`,
    ),
    languageOptions: { globals: globals.browser },
  },
];
