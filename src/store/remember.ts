/** Keeps what `make` gave lately. A string that is built anew must be hashed anew by each table that is asked for it. */
export function remembering<Key, Value>(make: (key: Key) => Value, most: number): (key: Key) => Value {
  const made = new Map<Key, Value>();
  return (key) => {
    let value = made.get(key);
    if (value !== undefined) return value;
    if (made.size === most) made.clear();
    made.set(key, (value = make(key)));
    return value;
  };
}
