// Preloaded into each worker, to put a proxy between it and every node. In the round's own process, which is busy
// with the load, a proxy would slow each of a transaction's round trips.
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';
import { startProxy } from '../support/proxy.js';

const proxies = new Map();
for (const port of process.env.CHAOS_NODE_PORTS.split(',').map(Number)) proxies.set(port, await startProxy(port));

// Sentinel and Cluster hand out the nodes' own ports, so a connection has to be diverted as it is made.
const { createConnection } = net;
net.connect = net.createConnection = (options, ...rest) =>
  createConnection({ ...options, port: proxies.get(Number(options.port))?.port ?? options.port }, ...rest);
syncBuiltinESMExports();

process.on('message', ([method, argument]) => {
  for (const proxy of proxies.values()) {
    void Promise.resolve(proxy[method](argument)).then((cut) => cut === true && process.send('cut'));
  }
});
