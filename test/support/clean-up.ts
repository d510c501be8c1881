const undo = [];
afterEach(async () => {
  while (undo.length > 0) await undo.pop()();
});

/** Has `end` run after the test, before whatever was started earlier is stopped. */
export function afterwards(end) {
  undo.push(end);
}

/** Waits for something that has `stop` or `close`, and ends it after the test. */
export async function own(starting) {
  const thing = await starting;
  afterwards(() => (thing.stop ?? thing.close).call(thing));
  return thing;
}
