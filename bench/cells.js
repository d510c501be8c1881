export const figure = (value, digits = 3) => value.toLocaleString('en', { maximumSignificantDigits: digits });

export const perSecond = ({ rate }) => `${figure(rate)}/s`;
export const ms = (value) => `${figure(value)} ms`;
