// Preloaded into each worker. Sentinel and Cluster hand out the nodes' own ports, so a proxy cannot be named in
// the settings: the connection is diverted as it is made.
import net from 'node:net';

const proxyPorts = JSON.parse(process.env.CHAOS_PROXY_PORTS);
const { createConnection } = net;

net.createConnection = (options, ...rest) =>
  createConnection({ ...options, port: proxyPorts[options.port] ?? options.port }, ...rest);
