import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig({
  files: ["*.ts", "src/**/*.{ts,tsx}"],
  extends: [typescript.configs.recommendedTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    eqeqeq: ["error", "smart"],
    // Names come from models and dumps, and must stay text.
    "no-restricted-syntax": [
      "error",
      "JSXAttribute[name.name='dangerouslySetInnerHTML']",
      "MemberExpression[property.name=/^(inner|outer|insertAdjacent)HTML$/]",
    ],
  },
});
