import { Command, type Redis } from 'ioredis';

const HEADERS = Array.from({ length: 256 }, (_, length) => `\r\n$${length}\r\n`);
const headerFor = ({ length }: string) => HEADERS[length] ?? `\r\n$${length}\r\n`;

/** ioredis flattens, measures and appends arguments one at a time, which costs more than deciding an order. */
class BulkCommand extends Command {
  constructor(name: string, args: string[]) {
    super(name, [], { replyEncoding: 'utf8' });
    this.args = args;
  }

  override toWritable(socket: object): string | Buffer {
    const args = this.args as string[];
    let text = `*${args.length + 1}${headerFor(this.name)}${this.name}`;
    for (const arg of args) text = text + headerFor(arg) + arg;
    const bytes = Buffer.from((text += '\r\n'));
    // Lengths in characters are lengths in bytes only if all of it is ASCII.
    return bytes.length === text.length ? bytes : super.toWritable(socket);
  }
}

/** Sends a command that may have thousands of arguments. */
export function callInBulk<Reply>(redis: Redis, name: string, args: string[]): Promise<Reply> {
  return redis.sendCommand(new BulkCommand(name, args)) as Promise<Reply>;
}

export function evalInBulk<Reply>(redis: Redis, script: string, keys: string[], args: string[]): Promise<Reply> {
  return callInBulk(redis, 'eval', [script, String(keys.length)].concat(keys, args));
}
