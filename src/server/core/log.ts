import { createRequire } from 'node:module';
import { isatty } from 'node:tty';
import type { LoggerService } from '@nestjs/common';
import { destination, type Level, type Logger, pino } from 'pino';
import type Pretty from 'pino-pretty';
import { messageOf } from '../../contract/errors.js';

/** Only these fields of an error are logged: ioredis attaches the failed command, with its password or codes. */
function describeError(error: unknown) {
  const { name, stack } = error instanceof Error ? error : ({} as Partial<Error>);
  return { type: name, message: messageOf(error), stack };
}

export type LogLevel = Level | 'silent';

/** A line of JSON for each entry, or a readable line on a terminal. */
export function createLog(level: LogLevel): Logger {
  const options = {
    level,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
    serializers: { err: describeError },
  };
  // By its descriptor, since a thread's `process.stdout` is only a relay.
  if (!isatty(1)) return pino(options, destination({ dest: 1, sync: true }));
  const pretty = createRequire(import.meta.url)('pino-pretty') as typeof Pretty;
  return pino(options, pretty({ translateTime: 'SYS:HH:MM:ss', ignore: 'pid,hostname', singleLine: true, sync: true }));
}

/** Nest's account of its own start is noise to an operator, so it is logged as `debug`. */
export function nestLogger(log: Logger): LoggerService {
  const at =
    (level: Level) =>
    (message: unknown, ...rest: unknown[]) =>
      log[level]({ context: rest.at(-1) }, typeof message === 'string' ? message : messageOf(message));
  return { log: at('debug'), warn: at('warn'), error: at('error'), fatal: at('fatal') };
}
