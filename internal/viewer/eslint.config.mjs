import js from "@eslint/js";

export default [
  js.configs.recommended,
  // tsc reports undefined names, and knows that the assets share one scope.
  { rules: { "no-undef": "off", eqeqeq: "error", curly: "error", "prefer-const": "error" } },
  {
    files: ["assets/*.js"],
    languageOptions: { sourceType: "script" },
    rules: {
      "no-unused-vars": ["error", { vars: "local" }],
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
        property, message: "Values must stay text: use createHtml.",
      }))],
    },
  },
];
