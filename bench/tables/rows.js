// A table's `rows` are pairs: the names of the figures that are needed, and a function that makes rows of them.
// A pair is left out if one of its figures was not measured.

export const figure = (value, digits = 3) => value.toLocaleString('en', { maximumSignificantDigits: digits });
export const perSecond = ({ rate }) => `${figure(rate)}/s`;
export const ms = (value) => `${figure(value)} ms`;

export const row = (needs, cellsOf) => [needs, (...inputs) => [cellsOf(...inputs)]];

/** A row of the same cells for each label, by what it needs. */
export const labelled = (labels, cellsOf) =>
  Object.entries(labels).map(([needs, label]) => row(needs, (...inputs) => [label, ...cellsOf(...inputs)]));

/** The columns of `versus`. */
export const COMPARED = ['Workload', 'Stockade', 'Compared with', 'Ratio'];

export const versus = (label, name, other = 'a', otherLabel = '(a)') =>
  row(`${name} ${other}`, (ours, theirs) => [
    label,
    perSecond(ours),
    `${otherLabel}: ${perSecond(theirs)}`,
    `${figure(ours.rate / theirs.rate)}×`,
  ]);
