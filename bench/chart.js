import { figure } from './tables/rows.js';

const CHECKOUT = {
  checkout: ['Stockade, client', true],
  checkoutB: ['(b) A Lua script per command, no queue', false],
  checkoutA: ['(a) A BullMQ job and a Lua script per command', false],
  checkoutC: ['(c) A PostgreSQL function per command', false],
};

const HOT_SALE = {
  hot: ['Stockade, client', true],
  httpBatches: ['Stockade, HTTP batches', true],
  b: ['(b) A Lua script per order, no queue', false],
  leanB: ['A lean (b), which keeps the least', false],
  http: ['Stockade, HTTP, one order a request', true],
  plainJobs: ['Stockade, plain BullMQ jobs', true],
  a: ['(a) A BullMQ job and a Lua script per order', false],
  lockPerJob: ['A job and a SETNX lock per order', false],
  watchPerJob: ['A job and WATCH per order', false],
};

const PANELS = {
  'Commands a second in the checkout, from send to recorded result': CHECKOUT,
  'Orders a second on one hot sale': HOT_SALE,
};
const ROW_HEIGHT = 30;

/** Each bar is scaled to the longest of its panel, and is a function of where it is drawn. */
function barsOf(labels, medians) {
  const bars = Object.entries(labels)
    .filter(([name]) => name in medians)
    .map(([name, [label, ours]]) => ({ label, ours, rate: medians[name].rate }))
    .sort((x, y) => y.rate - x.rate);
  return bars.map(({ label, ours, rate }) => (y) => {
    const width = Math.round((rate / bars[0].rate) * 360);
    return `  <text x="330" y="${y + 15}" text-anchor="end">${label}</text>
  <rect x="340" y="${y}" width="${width}" height="20" rx="2" fill="${ours ? '#2563eb' : '#9ca3af'}"/>
  <text x="${346 + width}" y="${y + 15}">${figure(rate)}</text>`;
  });
}

/** The rates of the checkout and the hot sale as a bar chart in SVG. */
export function chart(medians) {
  const rows = Object.entries(PANELS).flatMap(([title, labels]) => [
    (y) => `  <text x="16" y="${y + 18}" font-size="15" font-weight="bold">${title}</text>`,
    ...barsOf(labels, medians),
  ]);
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 ${20 + rows.length * ROW_HEIGHT}" font-family="sans-serif" font-size="13" fill="#111827">
  <rect width="100%" height="100%" fill="#fff"/>
${rows.map((draw, i) => draw(10 + i * ROW_HEIGHT)).join('\n')}
</svg>
`;
}
