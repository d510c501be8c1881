import { Pace } from '../../src/client/pace.js';

let now;
beforeEach(() => {
  now = 0;
  jest.spyOn(performance, 'now').mockImplementation(() => now);
});
afterEach(() => jest.restoreAllMocks());

/** For how many ms the next job is held back. Each timer moves the clock, and ends at once. */
async function heldFor(pace, isFull = false) {
  const from = now;
  const timers = jest.spyOn(globalThis, 'setTimeout').mockImplementation((end, ms) => end(void (now += ms)));
  await pace.wait(() => isFull).finally(() => timers.mockRestore());
  return now - from;
}

/** Its last job had to wait, and has just left. An earlier one took so long to be answered. */
async function busyPace(answerMs) {
  const pace = new Pace();
  pace.sent('a');
  pace.sent('b');
  const waiting = pace.wait(() => false);
  pace.answered('a');
  await waiting;
  now += answerMs;
  pace.answered('b');
  pace.sent('c');
  return pace;
}

test('only a third job is held back, for 50 ms at most, and never a full one', async () => {
  const pace = new Pace();
  pace.sent('a');
  expect(await heldFor(pace)).toBe(0);
  pace.sent('b');
  expect(await heldFor(pace, true)).toBe(0);
  expect(await heldFor(pace)).toBe(50);
});

test.each([
  [20, 10],
  [5_000, 50],
])('after an answer that took %i ms, a busy client spaces its jobs by %i', async (answerMs, gapMs) => {
  expect(await heldFor(await busyPace(answerMs))).toBe(gapMs);
});
