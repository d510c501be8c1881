import type { LoggerService } from '@nestjs/common';
import { type Level, type Logger, pino } from 'pino';
import pretty from 'pino-pretty';
import { messageOf } from '../contract/errors.js';

/** Only these fields of an error are logged: ioredis attaches the failed command, with its password or codes. */
function describeError(error: unknown) {
  const { name, stack } = error instanceof Error ? error : ({} as Partial<Error>);
  return { type: name, message: messageOf(error), stack };
}

/** A line of JSON for each entry, or a readable line on a terminal. */
export function createLog(level: Level | 'silent'): Logger {
  const options = {
    level,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
    serializers: { err: describeError },
  };
  if (!process.stdout.isTTY) return pino(options);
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
