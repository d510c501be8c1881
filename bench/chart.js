import { figure } from './cells.js';

const BARS = {
  hot: ['Stockade, client', true],
  httpBatches: ['Stockade, HTTP batches', true],
  b: ['(b) A Lua script per order, no queue', false],
  http: ['Stockade, HTTP, one order a request', true],
  plainJobs: ['Stockade, plain BullMQ jobs', true],
  a: ['(a) A BullMQ job and a Lua script per order', false],
  lockPerJob: ['A job and a SETNX lock per order', false],
  watchPerJob: ['A job and WATCH per order', false],
};

/** The hot sale's rates as a bar chart in SVG. */
export function chart(medians) {
  const bars = Object.entries(BARS)
    .filter(([name]) => name in medians)
    .map(([name, [label, ours]]) => ({ label, ours, rate: medians[name].rate }))
    .sort((x, y) => y.rate - x.rate);
  const rows = bars.map(({ label, ours, rate }, i) => {
    const y = 48 + i * 30;
    const width = Math.round((rate / bars[0].rate) * 380);
    return `  <text x="310" y="${y + 15}" text-anchor="end">${label}</text>
  <rect x="320" y="${y}" width="${width}" height="20" rx="2" fill="${ours ? '#2563eb' : '#9ca3af'}"/>
  <text x="${326 + width}" y="${y + 15}">${figure(rate)}</text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 ${58 + bars.length * 30}" font-family="sans-serif" font-size="13" fill="#111827">
  <rect width="100%" height="100%" fill="#fff"/>
  <text x="16" y="28" font-size="15" font-weight="bold">Orders a second on one hot sale, from send to recorded result</text>
${rows.join('\n')}
</svg>
`;
}
