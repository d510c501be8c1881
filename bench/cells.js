export const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en', { maximumSignificantDigits: 3 });

export const perSecond = ({ rate }) => `${figure(rate)}/s`;
export const verdict = (met) => (met ? 'met' : '**missed**');

export function ratio(label, ours, theirs, theirName, target) {
  const times = ours.rate / theirs.rate;
  const show = (value) => (target < 1 ? `${Math.round(value * 100)}%` : `${figure(value)}×`);
  const goal = target === undefined ? ['', ''] : [show(target), verdict(times >= target)];
  return [label, perSecond(ours), `${theirName}: ${perSecond(theirs)}`, show(times), ...goal];
}

export const atMost = (label, value, unit, limit) => [
  label,
  `${figure(value)} ${unit}`,
  `${figure(limit)} ${unit}`,
  verdict(value <= limit),
];

export const ms = (value) => `${figure(value)} ms`;
