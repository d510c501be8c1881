// Preloaded into the service, so that a test learns of every route from the router itself.
import { subscribe } from 'node:diagnostics_channel';
import { appendFileSync } from 'node:fs';

subscribe('fastify.initialization', ({ fastify }) => {
  fastify.addHook('onRoute', ({ method, url }) => {
    for (const one of [method].flat()) appendFileSync(process.env.ROUTES_FILE, `${one} ${url}\n`);
  });
});
