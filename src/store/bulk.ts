import { Command, type Redis } from 'ioredis';

const HEADERS = Array.from({ length: 256 }, (_, length) => `\r\n$${length}\r\n`);
const END = Buffer.from('\r\n');
/** The text of a few arguments is garbage by the time that the collector comes, and that of all would not be. */
const ARGS_PER_PIECE = 128;

const characters = ({ length }: string) => length;
const bytesIn = (arg: string) => Buffer.byteLength(arg);

function pieceOf(args: string[], from: number, lengthOf = characters): Buffer {
  let text = '';
  for (let i = from; i < args.length && i < from + ARGS_PER_PIECE; i++) {
    const length = lengthOf(args[i]!);
    text = text + (HEADERS[length] ?? `\r\n$${length}\r\n`) + args[i];
  }
  const bytes = Buffer.from(text);
  // Lengths in characters are lengths in bytes only if all of it is ASCII.
  return lengthOf !== characters || bytes.length === text.length ? bytes : pieceOf(args, from, bytesIn);
}

/** ioredis flattens, measures and appends arguments one at a time, which costs more than deciding an order. */
class BulkCommand extends Command {
  constructor(name: string, args: string[]) {
    super(name, [], { replyEncoding: 'utf8' });
    this.args = args;
  }

  override toWritable(): Buffer {
    const args = this.args as string[];
    const pieces: Buffer[] = [Buffer.from(`*${args.length + 1}\r\n$${this.name.length}\r\n${this.name}`)];
    for (let from = 0; from < args.length; from += ARGS_PER_PIECE) pieces.push(pieceOf(args, from));
    return Buffer.concat([...pieces, END]);
  }
}

/** Sends a command that may have thousands of arguments. */
export function callInBulk<Reply>(redis: Redis, name: string, args: string[]): Promise<Reply> {
  return redis.sendCommand(new BulkCommand(name, args)) as Promise<Reply>;
}

export function evalInBulk<Reply>(redis: Redis, script: string, keys: string[], args: string[]): Promise<Reply> {
  return callInBulk(redis, 'eval', [script, String(keys.length)].concat(keys, args));
}
