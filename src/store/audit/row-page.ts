/** What its fields mean is up to the caller, but for the hash. */
export interface Row {
  hash: number;
  kind: number;
  key: string;
  value: string;
  amount: number;
  event: number;
}

/** Where a row's fields lie. The key and the value follow as one text, which is quicker to write than two. */
const AT = { hash: 0, kind: 4, keyLength: 8, textBytes: 12, amount: 16, event: 24, text: 32 };

/** No character takes more than three bytes. */
export const mostBytesOf = ({ key, value }: Row) => AT.text + 3 * (key.length + value.length);

/** Rows are kept as bytes, since as objects they would live just long enough to be costly to collect. */
export class RowPage {
  readonly bytes: Buffer;
  private readonly view: DataView;
  used = 0;

  constructor(size: number) {
    this.bytes = Buffer.allocUnsafe(size);
    this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, size);
  }

  add({ hash, kind, key, value, amount, event }: Row): void {
    const { view, used } = this;
    const textBytes = this.bytes.write(key + value, used + AT.text);
    view.setUint32(used + AT.hash, hash);
    view.setUint32(used + AT.kind, kind);
    view.setUint32(used + AT.keyLength, key.length);
    view.setUint32(used + AT.textBytes, textBytes);
    view.setFloat64(used + AT.amount, amount);
    view.setFloat64(used + AT.event, event);
    this.used += AT.text + textBytes;
  }

  read(wanted: (hash: number) => boolean, into: Row[]): void {
    const { view } = this;
    for (let at = 0, next; at < this.used; at = next) {
      next = at + AT.text + view.getUint32(at + AT.textBytes);
      const hash = view.getUint32(at + AT.hash);
      if (!wanted(hash)) continue;
      const text = this.bytes.toString('utf8', at + AT.text, next);
      const keyLength = view.getUint32(at + AT.keyLength);
      into.push({
        hash,
        kind: view.getUint32(at + AT.kind),
        key: text.slice(0, keyLength),
        value: text.slice(keyLength),
        amount: view.getFloat64(at + AT.amount),
        event: view.getFloat64(at + AT.event),
      });
    }
  }
}
