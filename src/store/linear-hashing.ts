/* Linear hashing: each new bucket takes half of one older bucket, so growing never touches the rest. */

const highestBit = (number: number) => 0x8000_0000 >>> Math.clz32(number);

/** The bucket of a 32-bit number, among so many. */
export function bucketAt(address: number, buckets: number): string {
  const half = highestBit(buckets);
  const number = (address & (2 * half - 1)) >>> 0;
  return String(number < buckets ? number : number - half);
}

/** The one that a new bucket takes from. */
export const parentOf = (bucket: number) => String(bucket - highestBit(bucket));
