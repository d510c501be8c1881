import type { ComponentChildren } from 'preact';
import { useShop } from '../context.js';
import { fromNow, moment, number } from '../format.js';
import { assetOf } from '../money.js';
import { bySale, type Units } from '../states.js';
import type { Params, ViewName } from '../urls.js';

/** Users' text, which keeps its spaces and cannot turn the text around it. */
export const Text = ({ children }: { children: string }) => <bdi class="id">{children}</bdi>;

interface LinkProps {
  to: ViewName;
  id?: string;
  params?: Params;
  tone?: keyof typeof TONES;
  /** Default: the id. */
  children?: string;
}

export function Link({ to, id, params, tone, children }: LinkProps) {
  // A link that can be dragged cannot be selected.
  return (
    <a href={useShop().urlOf(to, { id, ...params })} class={tone && `toned ${tone}`} draggable={false}>
      {children ?? <Text>{id ?? ''}</Text>}
    </a>
  );
}

export const Several = ({ children }: { children: ComponentChildren[] }) => (
  <span class="several">
    {children.map((child, i) => (
      <span key={i}>{child}</span>
    ))}
  </span>
);

/** `asset` is left out for the shop's funds. */
export function Money({ amount, asset, signed }: { amount: number; asset?: string | null; signed?: boolean }) {
  const { funds } = useShop();
  return <bdi class="money">{(asset ? assetOf(asset) : funds).format(amount, signed)}</bdi>;
}

export function Time({ at, relative }: { at: string; relative?: boolean }) {
  const { nowMs } = useShop().status;
  return (
    <>
      <time dateTime={at} title={at}>
        {moment(at)}
      </time>
      {relative && <span class="faint nowrap"> {fromNow(at, nowMs)}</span>}
    </>
  );
}

const TONES = {
  good: ['open', 'confirmed', 'accepted', 'running', 'online', 'filled', 'fulfilled', 'admitted'],
  warn: ['held', 'all held', 'paused', 'unattended', 'syncing', 'malformed', 'removing', 'partly fulfilled'],
  bad: ['rejected', 'cancelled', 'frozen', 'failing', 'stopped', 'failed', 'refused', 'unreachable'],
  info: ['waiting', 'not started', 'taking entries', 'sold out', 'used up'],
};

export function Badge({ children: state }: { children: string }) {
  const [tone = ''] = Object.entries(TONES).find(([, states]) => states.includes(state)) ?? [];
  return <span class={`badge ${tone}`}>{state}</span>;
}

/** A bar for figures that stand beside it as text. */
export function Meter({ whole, parts }: { whole: number; parts: Partial<Record<keyof typeof TONES, number>> }) {
  return (
    <div class="meter" aria-hidden="true">
      {Object.entries(parts).map(([tone, part]) => (
        <span key={tone} class={tone} style={{ width: `${whole && (100 * part) / whole}%` }} />
      ))}
    </div>
  );
}

/** Issued codes are worth money, so they stay off the screen until someone asks. */
export function Codes({ codes }: { codes: string[] }) {
  return (
    <details>
      <summary>Show {codes.length === 1 ? 'the code' : `${codes.length} codes`}</summary>
      <Several>
        {codes.map((code) => (
          <Text key={code}>{code}</Text>
        ))}
      </Several>
    </details>
  );
}

/** Units in words, with their seats. */
export const UnitList = ({ of }: { of: Units[] }) => (
  <Text>
    {bySale(of)
      .map(({ saleId, quantity, seats }) => `${number(quantity)} × ${saleId}${seats ? ` (${seats.join(', ')})` : ''}`)
      .join(', ')}
  </Text>
);
