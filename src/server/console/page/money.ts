/** How amounts of the shop's funds, or of an asset, are written and typed. */
export interface Funds {
  unit: string;
  decimals: number;
  format: (amount: number, signed?: boolean) => string;
  /** Rounded, for the axis of a chart. */
  brief: (amount: number) => string;
}

export function fundsOf(unit: string | undefined, setDecimals?: number): Funds {
  const isIso = unit !== undefined && Intl.supportedValuesOf('currency').includes(unit);
  const style = isIso ? ({ style: 'currency', currency: unit } as const) : {};
  const decimals =
    setDecimals ?? (isIso ? new Intl.NumberFormat('en', style).resolvedOptions().maximumFractionDigits! : 0);
  return counted(unit ?? (decimals > 0 ? 'units' : 'minor units'), decimals, style);
}

/** An asset is counted in whole units, even if it is named like a currency. */
export const assetOf = (assetId: string) => counted(assetId, 0, {});

const formats = new Map<string, Intl.NumberFormat>();

function counted(unit: string, decimals: number, style: Intl.NumberFormatOptions): Funds {
  function format(amount: number, signed = false) {
    const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    const options = { ...style, ...digits, signDisplay: signed ? 'exceptZero' : 'auto' } as const;
    const key = JSON.stringify(options);
    if (!formats.has(key)) formats.set(key, new Intl.NumberFormat(undefined, options));
    // As text, since a division would round a large amount.
    const text = formats.get(key)!.format(`${amount}E-${decimals}` as `${number}`);
    return style.currency ? text : `${text} ${unit}`;
  }
  const brief = (amount: number) =>
    (amount / 10 ** decimals).toLocaleString(undefined, { ...style, notation: 'compact', maximumSignificantDigits: 3 });
  return { unit, decimals, format, brief };
}

/** An amount as it is typed in a form. */
export function typedAmount(amount: number, { decimals }: Funds): string {
  const digits = String(amount).padStart(decimals + 1, '0');
  return decimals > 0 ? `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}` : digits;
}

/** Minor units, or undefined. It takes no comma, which means a thousand in some places and a fraction in others. */
export function parseAmount(text: string, { decimals }: Funds): number | undefined {
  const [, whole, fraction = ''] = /^(\d+)(?:\.(\d+))?$/.exec(text) ?? [];
  const amount = Number(`${whole}${fraction.padEnd(decimals, '0')}`);
  return fraction.length <= decimals && Number.isSafeInteger(amount) ? amount : undefined;
}
