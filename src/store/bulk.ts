import { Command, type Redis } from 'ioredis';
import { writer } from './writer.js';

/** Some arguments that are in Redis's protocol already, which spares making a string of each. */
export class Encoded {
  /** Copies what `writer` has, which must be `length` bulk strings. */
  constructor(
    readonly length: number,
    readonly bytes = Buffer.from(writer.toBytes()),
  ) {}

  /** For an audit, which is sent each commit as JSON. */
  toJSON(): string[] {
    const { bytes } = this;
    let at = 0;
    return Array.from({ length: this.length }, () => {
      const from = bytes.indexOf('\n', at) + 1;
      const to = from + Number(bytes.toString('latin1', at + 1, from - 2));
      at = to + 2;
      return bytes.toString('utf8', from, to);
    });
  }
}

export type Argument = string | Encoded;

/** ioredis flattens, measures and appends arguments one at a time, which costs more than deciding an order. */
class BulkCommand extends Command {
  constructor(
    name: string,
    private readonly given: Argument[],
  ) {
    super(name, [], { replyEncoding: 'utf8' });
  }

  override toWritable(): Buffer {
    const count = this.given.reduce((sum, arg) => sum + (typeof arg === 'string' ? 1 : arg.length), 1);
    writer.begin().raw(`*${count}\r\n`);
    writer.bulk(this.name);
    for (const arg of this.given) {
      if (typeof arg === 'string') writer.bulk(arg);
      else writer.append(arg.bytes);
    }
    return Buffer.from(writer.toBytes());
  }
}

/** Sends a command that may have thousands of arguments. */
export function callInBulk<Reply>(redis: Redis, name: string, args: Argument[]): Promise<Reply> {
  return redis.sendCommand(new BulkCommand(name, args)) as Promise<Reply>;
}

export function evalInBulk<Reply>(redis: Redis, script: string, keys: string[], args: Argument[]): Promise<Reply> {
  return callInBulk(redis, 'eval', Array.of<Argument>(script, String(keys.length)).concat(keys, args));
}
