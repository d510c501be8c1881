import { randomInt } from 'node:crypto';

/** A slot holds the two halves of a fingerprint, then the line. No line is 0, so that marks a free slot. */
const SLOT = 3;

/** MurmurHash3's last step, in which each bit changes all the others. */
function mix(bits: number): number {
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}

/**
 * The line on which each key was first seen, in 12 bytes a slot however long the keys are. It keeps 64-bit
 * fingerprints, so two keys of a million are mistaken for each other once in 30 million files. The salt is
 * random, so that does not happen again on the next run.
 */
export class FirstLines {
  private slots = new Int32Array(SLOT * 1024);
  private count = 0;
  private readonly salt = [randomInt(2 ** 32), randomInt(2 ** 32)] as const;

  /** Returns the earlier line of this key, or else remembers this one. */
  add(key: string, line: number): number | undefined {
    // SHA-256 would take a sixth of the check's time.
    let [low, high] = this.salt;
    for (let i = 0; i < key.length; i++) {
      low = mix(low ^ key.charCodeAt(i));
      high = mix(high ^ key.charCodeAt(i));
    }
    const earlier = this.insert(low | 0, high | 0, line);
    if (earlier === undefined && ++this.count * SLOT * 2 > this.slots.length) this.grow();
    return earlier;
  }

  private insert(low: number, high: number, line: number): number | undefined {
    const { slots } = this;
    let at = (high & (slots.length / SLOT - 1)) * SLOT;
    for (; slots[at + 2] !== 0; at = (at + SLOT) % slots.length) {
      if (slots[at] === low && slots[at + 1] === high) return slots[at + 2];
    }
    [slots[at], slots[at + 1], slots[at + 2]] = [low, high, line];
    return undefined;
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Int32Array(old.length * 2);
    for (let at = 0; at < old.length; at += SLOT)
      if (old[at + 2] !== 0) this.insert(old[at]!, old[at + 1]!, old[at + 2]!);
  }
}
