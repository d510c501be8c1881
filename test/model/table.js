/** A map that remembers what it held at the last mark. Its groups and totals only spare a search through all rows. */
export class Table extends Map {
  #before = new Map();
  /** Each is told of a row that comes, with 1, or goes, with -1. */
  #followers = [];

  set(key, row) {
    this.#keep(key);
    this.#put(key, row);
    return this;
  }

  delete(key) {
    this.set(key, undefined);
  }

  mark() {
    if (this.#before.size > 0) this.#before.clear();
  }

  goBack() {
    for (const [key, row] of this.#before) this.#put(key, row);
  }

  /** Returns a function from a name to the rows for which `namesOf` lists it, in no order. */
  groups(namesOf) {
    const groups = new Map();
    this.#followers.push((key, row, sign) => {
      for (const name of namesOf(row)) {
        if (!groups.has(name)) groups.set(name, new Map());
        if (sign > 0) groups.get(name).set(key, row);
        else groups.get(name).delete(key);
      }
    });
    return (name) => [...(groups.get(name)?.values() ?? [])];
  }

  /** Returns a function from an id and a name to what the rows add up to. `count` calls `add(id, name, amount)`. */
  totals(count) {
    const totals = new Map();
    this.#followers.push((_, row, sign) =>
      count(row, (id, name, amount) => {
        const ofId = totals.get(id) ?? totals.set(id, new Map()).get(id);
        ofId.set(name, (ofId.get(name) ?? 0) + sign * amount);
      }),
    );
    return (id, name) => totals.get(id)?.get(name) ?? 0;
  }

  #put(key, row) {
    const old = this.get(key);
    for (const follow of this.#followers) {
      if (old !== undefined) follow(key, old, -1);
      if (row !== undefined) follow(key, row, 1);
    }
    if (row === undefined) super.delete(key);
    else super.set(key, row);
  }

  #keep(key) {
    if (!this.#before.has(key)) this.#before.set(key, this.get(key));
  }
}
