/** A map that remembers what it held at the last mark. */
export class Table extends Map {
  #before = new Map();

  set(key, value) {
    this.#keep(key);
    return super.set(key, value);
  }

  delete(key) {
    this.#keep(key);
    return super.delete(key);
  }

  mark() {
    this.#before.clear();
  }

  goBack() {
    for (const [key, value] of this.#before) {
      if (value === undefined) super.delete(key);
      else super.set(key, value);
    }
  }

  #keep(key) {
    if (!this.#before.has(key)) this.#before.set(key, this.get(key));
  }
}
