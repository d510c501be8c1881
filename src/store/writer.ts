import { isObject } from '../contract/parse.js';

/** From this length on, one call into Node is faster than a loop. */
const LONG = 48;
/** ASCII that JSON does not escape. */
const PLAIN = /^[ !#-[\]-\x7f]*$/;

const [QUOTE, BACKSLASH, ZERO] = [0x22, 0x5c, 0x30];

function digitsIn(value: number): number {
  let count = 1;
  for (let bound = 10; value >= bound; bound *= 10) count++;
  return count;
}

/**
 * Encodes into one buffer, because that is the largest cost of a commit. `JSON.stringify` is twice as slow, and joining
 * strings leaves dozens of pieces for each row. All callers share it, so none may `begin` while another is writing.
 */
class Writer {
  private bytes = Buffer.allocUnsafeSlow(4_096);
  private memory = this.bytes.buffer;
  private isAscii = true;
  private length = 0;
  private readonly entry = (value: unknown) => this.json(value);

  begin(): this {
    this.length = 0;
    this.isAscii = true;
    return this;
  }

  /** What was written. The bytes are good only until the next `begin`. */
  toBytes(): Uint8Array {
    return new Uint8Array(this.memory, 0, this.length);
  }

  toText(): string {
    return this.bytes.toString(this.isAscii ? 'latin1' : 'utf8', 0, this.length);
  }

  byte(code: number): void {
    this.makeRoom(1)[this.length++] = code;
  }

  append(bytes: Uint8Array): void {
    this.makeRoom(bytes.length).set(bytes, this.length);
    this.length += bytes.length;
  }

  /** Any text, as it is. */
  raw(text: string): void {
    const bytes = this.makeRoom(3 * text.length);
    const from = this.length;
    let i = 0;
    if (text.length <= LONG) {
      for (let code; i < text.length && (code = text.charCodeAt(i)) <= 0x7f; i++) bytes[from + i] = code;
    }
    const written = i === text.length ? i : bytes.write(text, from);
    this.isAscii &&= written === text.length;
    this.length += written;
  }

  /** Text as JSON. */
  quoted(text: string): void {
    const bytes = this.makeRoom(text.length + 2);
    let at = this.length;
    bytes[at++] = QUOTE;
    if (text.length > LONG) {
      if (!PLAIN.test(text)) return this.raw(JSON.stringify(text));
      at += bytes.write(text, at, 'latin1');
    } else {
      for (let i = 0; i < text.length; i++) {
        const code = text.charCodeAt(i);
        if (code < 0x20 || code > 0x7f || code === QUOTE || code === BACKSLASH) return this.raw(JSON.stringify(text));
        bytes[at++] = code;
      }
    }
    bytes[at++] = QUOTE;
    this.length = at;
  }

  number(value: number): void {
    if (value >= 0 && value === (value | 0)) return this.digits(value, 1);
    if (!(value >= 1e8 && value < 1e15 && Number.isInteger(value))) return this.raw(JSON.stringify(value));
    // In two parts, since dividing small integers is far quicker.
    const high = Math.floor(value / 1e8);
    this.digits(high, 1);
    this.digits(value - high * 1e8, 8);
  }

  null(): void {
    const bytes = this.makeRoom(4);
    const at = (this.length += 4);
    bytes[at - 4] = 0x6e;
    bytes[at - 3] = 0x75;
    bytes[at - 2] = bytes[at - 1] = 0x6c;
  }

  /** Anything as JSON. */
  json(value: unknown): void {
    if (typeof value === 'string') return this.quoted(value);
    if (typeof value === 'number') return this.number(value);
    if (typeof value === 'boolean') return this.raw(value ? 'true' : 'false');
    if (Array.isArray(value)) return this.list(value, this.entry);
    if (!isObject(value)) return this.null();
    let before = 0x7b;
    for (const name in value) {
      if (value[name] === undefined) continue;
      this.byte(before);
      this.quoted(name);
      this.byte(0x3a);
      this.json(value[name]);
      before = 0x2c;
    }
    if (before === 0x7b) this.byte(before);
    this.byte(0x7d);
  }

  list<T>(entries: readonly T[], write: (entry: T) => void): void {
    this.byte(0x5b);
    for (let i = 0; i < entries.length; i++) {
      if (i > 0) this.byte(0x2c);
      write(entries[i]!);
    }
    this.byte(0x5d);
  }

  /** Text as a bulk string of Redis's protocol. */
  bulk(text: string): void {
    const from = this.beginBulk(text.length);
    this.raw(text);
    this.endBulk(from, text.length);
  }

  /**
   * A bulk string begins with its length, which is not known yet. Leaves room for a guess, and returns where text goes.
   */
  beginBulk(guess: number): number {
    const room = digitsIn(guess) + 3;
    this.makeRoom(room);
    return (this.length += room);
  }

  /** Returns the text's length in bytes. The text is moved if that has more or fewer digits than the guess. */
  endBulk(from: number, guess: number): number {
    const length = this.length - from;
    const shift = digitsIn(length) - digitsIn(guess);
    if (shift !== 0) this.makeRoom(shift).copyWithin(from + shift, from, this.length);
    this.length = from - digitsIn(guess) - 3;
    this.byte(0x24);
    this.digits(length, 1);
    this.lineEnd();
    this.length += length;
    this.lineEnd();
    return length;
  }

  private lineEnd(): void {
    const bytes = this.makeRoom(2);
    bytes[this.length++] = 0x0d;
    bytes[this.length++] = 0x0a;
  }

  private digits(value: number, least: number): void {
    let count = Math.max(digitsIn(value), least);
    const bytes = this.makeRoom(count);
    for (let at = (this.length += count), rest = value | 0; count-- > 0; rest = (rest / 10) | 0)
      bytes[--at] = ZERO + (rest % 10);
  }

  private makeRoom(more: number): Buffer {
    if (this.length + more > this.bytes.length) {
      const larger = Buffer.allocUnsafeSlow(2 * (this.length + more));
      this.bytes.copy(larger, 0, 0, this.length);
      [this.bytes, this.memory] = [larger, larger.buffer];
    }
    return this.bytes;
  }
}

export const writer = new Writer();

/** Turns a function that writes a value into one that gives its text. */
export const asText =
  <T>(write: (value: T) => void) =>
  (value: T): string => {
    writer.begin();
    write(value);
    return writer.toText();
  };
