import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.{test,slow}.ts"],
    globalSetup: "test/support/global-setup.ts",
    testTimeout: 90_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    expect: { poll: { timeout: 30_000, interval: 25 } },
  },
});
