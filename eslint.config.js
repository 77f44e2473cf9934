import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
  {
    files: ["report/page/web/*.js"],
    languageOptions: { globals: { ...globals.browser, d3: "readonly" } },
    rules: {
      // Names come from captures, and must stay text.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "html"].map((property) => ({ property })),
      ],
    },
  },
  { files: ["python/**/*.js"], languageOptions: { globals: globals.browser } },
  {
    // Tests run in Node, and pass functions to the browser.
    files: ["tests/page/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
