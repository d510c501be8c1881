// Preloaded into each worker, to put proxies between it and every node. In the round's own process, which is busy
// with the load, a proxy would slow each of a transaction's round trips.
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { getEnvironmentData, isMainThread, setEnvironmentData } from 'node:worker_threads';
import { startProxy } from '../support/proxy.js';

async function startProxies() {
  const proxies = new Map();
  for (const port of process.env.CHAOS_NODE_PORTS.split(',').map(Number)) proxies.set(port, await startProxy(port));
  const delayMs = new Int32Array(new SharedArrayBuffer(4));
  const ports = new Map([...proxies].map(([nodePort, { port }]) => [nodePort, port]));
  setEnvironmentData('proxies', { ports, delayMs });

  process.on('message', ([method, argument]) => {
    if (method === 'delay') return void (delayMs[0] = argument);
    for (const proxy of proxies.values()) {
      void Promise.resolve(proxy[method](argument)).then((cut) => cut === true && process.send('cut'));
    }
  });
}

/** Holds back what a socket receives. A second proxy would cost as much as the first, even with no delay. */
function delayed(socket, delayMs) {
  const push = socket.push.bind(socket);
  let last;
  socket.push = (chunk) => {
    if (delayMs[0] === 0 && !last) return push(chunk);
    const mine = (last = Promise.all([last, sleep(delayMs[0])]).then(() => {
      if (last === mine) last = undefined;
      push(chunk);
    }));
    return true;
  };
  return socket;
}

/** Sentinel and Cluster hand out the nodes' own ports, so a connection has to be diverted as it is made. */
function divertConnections() {
  const { ports, delayMs } = getEnvironmentData('proxies');
  const { createConnection } = net;
  net.connect = net.createConnection = (options, ...rest) => {
    const port = ports.get(Number(options.port));
    return port
      ? delayed(createConnection({ ...options, port }, ...rest), delayMs)
      : createConnection(options, ...rest);
  };
  syncBuiltinESMExports();
}

// The service runs in a thread, which loads this file again.
if (isMainThread) await startProxies();
else divertConnections();
