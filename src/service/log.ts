import { type Level, type Logger, pino } from 'pino';

export function createLog(level: Level | 'silent'): Logger {
  return pino({ level });
}
