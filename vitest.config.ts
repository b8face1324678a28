import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{src,test}/**/*.test.ts"],
    // These need a browser, PostgreSQL, llama-server or a package registry, and have their own commands.
    exclude: ["test/{browser,cluster,llama,package}/**"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
