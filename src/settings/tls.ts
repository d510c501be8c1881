import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { resolve } from 'node:path';
import { z } from 'zod';
import type { TlsSettings } from '../redis/tls.js';
import type { Environment } from './environment.js';

const certificateIn = (path: string) => new X509Certificate(readFileSync(path, 'utf8'));
const keyIn = (path: string) => createPrivateKey(readFileSync(path, 'utf8'));

/** No message quotes the value, which may be a key that was pasted in place of its file's name. */
function pemFile(holding: string, open: (path: string) => unknown) {
  return z.string().transform((path, context) => {
    try {
      open(path);
    } catch (error) {
      const { code, syscall } = error as NodeJS.ErrnoException;
      context.addIssue(syscall ? `must name a file that can be read (${code})` : `must name a PEM file of ${holding}`);
    }
    return resolve(path);
  });
}

export const tlsSettings = {
  /** A PEM file of CAs to trust in place of Node's. `NODE_EXTRA_CA_CERTS` adds to Node's instead. */
  REDIS_TLS_CA: pemFile('certificates', certificateIn).optional(),
  /** A PEM file of a client certificate, which Redis wants unless `tls-auth-clients` is `no`. */
  REDIS_TLS_CERT: pemFile('a certificate', certificateIn).optional(),
  /** A PEM file of its key, without a passphrase. */
  REDIS_TLS_KEY: pemFile('a key without a passphrase', keyIn).optional(),
  /**
   * The name that every server's certificate lists, where servers are reached or announced by other names or by IP.
   * Without it, a cluster node's must list the address that is dialled, or its `cluster-announce-hostname`.
   */
  REDIS_TLS_SERVERNAME: z
    .string()
    .refine((name) => /^[\w.-]+$/.test(name) && !isIP(name), 'must be a host name, without a port')
    .optional(),
};

function isMismatched(cert: string, key: string): boolean {
  try {
    return !certificateIn(cert).checkPrivateKey(keyIn(key));
  } catch {
    // The file's own setting reports it.
    return false;
  }
}

export function crossCheckTls(given: Environment): string[] {
  const { REDIS_TLS_CERT: cert, REDIS_TLS_KEY: key } = given;
  const unused = /^\s*rediss:/i.test(given.REDIS_URL ?? '')
    ? []
    : Object.keys(tlsSettings).filter((name) => given[name]);
  return [
    ...unused.map((name) => `${name} needs a REDIS_URL that starts with rediss://`),
    !cert !== !key && 'REDIS_TLS_CERT and REDIS_TLS_KEY must be set together',
    cert && key && isMismatched(cert, key) && 'REDIS_TLS_KEY is not the key of REDIS_TLS_CERT',
  ].filter((problem) => typeof problem === 'string');
}

export function tlsOf(settings: z.output<z.ZodObject<typeof tlsSettings>>): TlsSettings | undefined {
  const { REDIS_TLS_CA: ca, REDIS_TLS_CERT: cert, REDIS_TLS_KEY: key, REDIS_TLS_SERVERNAME: servername } = settings;
  return ca || cert || servername ? { ca, cert, key, servername } : undefined;
}
