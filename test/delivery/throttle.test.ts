import { Throttle } from '../../src/server/delivery/webhooks/throttle.js';

afterEach(() => jest.restoreAllMocks());

/** How many requests an endpoint that answers at once takes and refuses in each second of a pretended clock. */
function simulate(seconds, limitAt) {
  let now = 0;
  jest.spyOn(performance, 'now').mockImplementation(() => now);
  const throttle = new Throttle();
  const counts = Array.from({ length: seconds }, () => ({ taken: 0, refused: 0 }));
  for (; now < seconds * 1_000; now += Math.max(throttle.waitMs, 1)) {
    const second = Math.floor(now / 1_000);
    throttle.started();
    const isTaken = counts[second].taken < limitAt(second);
    counts[second][isTaken ? 'taken' : 'refused']++;
    if (isTaken) throttle.succeeded();
    else throttle.failed({ overloaded: true });
  }
  return counts;
}

test('it stays near the rate that an endpoint takes', () => {
  const counts = simulate(60, () => 20);
  const total = (name) => counts.reduce((sum, second) => sum + second[name], 0);
  expect(total('taken')).toBeGreaterThan(0.7 * 20 * 60);
  expect(total('refused')).toBeLessThan(total('taken') / 10);
});

test('once the overload has passed it speeds up by degrees, to full speed', () => {
  // The next second is partly spent in the pause that follows eight refusals in a row.
  const taken = simulate(20, (second) => (second === 0 ? 20 : Infinity))
    .map(({ taken }) => taken)
    .slice(2);
  expect(Math.max(...taken.slice(0, 2))).toBeLessThan(30);
  for (let i = 1; i < taken.length; i++) expect(taken[i]).toBeLessThan(3 * taken[i - 1]);
  expect(taken.at(-1)).toBe(1_000);
});
