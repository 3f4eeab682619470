import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { files: ["crates/cli/web/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["crates/cli/web/app/worker.js"], languageOptions: { globals: globals.serviceworker } },
  { files: ["**/*.cjs"], languageOptions: { globals: globals.node } },
];
