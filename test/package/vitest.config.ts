import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

/** These install from the registry and take minutes, so `npm test` leaves them out. */
export default defineConfig({
  test: { ...base.test, include: ["test/package/*.slow.ts"], testTimeout: 600_000, hookTimeout: 600_000 },
});
