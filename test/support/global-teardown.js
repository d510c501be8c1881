import { rmSync } from 'node:fs';

export default async function tearDown() {
  await Promise.all(globalThis.testServers.map((server) => server.stop()));
  rmSync(process.env.TEST_CACHE, { recursive: true, maxRetries: 3 });
}
