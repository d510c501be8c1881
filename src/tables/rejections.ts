import { z } from 'zod';
import { isObject } from '../contract/parse.js';
import { DIGEST_LENGTH } from '../store/digest.js';
import { pair } from '../store/ids.js';
import { field, jsonIn, packerOf } from '../store/packer.js';
import { table } from '../store/table.js';
import { writer } from '../store/writer.js';

/** What is kept of any result, accepted or rejected. */
export const resultRow = z.object({
  id: field.text,
  digest: field.text,
  type: field.text,
  atMs: field.time,
  facts: z.custom<object>(isObject),
});

/** Whose they are, if a plug-in has put personal facts in a result. */
export const owners = { userIds: field.texts.optional() };

const row = resultRow.extend({
  reason: field.text,
  /**
   * For a command that can name them: its orders and offers, each as `orderId:<id>` or `offerId:<id>`. A converted
   * rejection that lacks this may be about any order.
   */
  about: field.texts.optional(),
  ...owners,
  /** Whom the command was for, unless a fact says so. */
  userId: field.text.optional(),
});

export type StoredRejection = Readonly<z.output<typeof row>>;

/**
 * The rejections that a rush makes by the million: a letter, the type, the reason and the names of the facts. Stored
 * rows rest on this list, so any change to it, even an addition, needs a new format.
 */
export const SHAPES = [
  'a place-order sold_out saleId available',
  'b place-order limit_reached saleId limit used',
  'c place-order limit_reached saleId limit used campaignId',
  'd place-order not_started saleId startsAt',
  'e place-order ended saleId endsAt',
  'f place-order paused saleId',
  'g place-order seat_taken quotaId seat',
  'h place-order insufficient_funds userId funds required',
  'i place-order insufficient_funds userId funds required assetId',
  'j place-order voucher_used_up promotionId cap limit',
  'k purchase-item not_listed itemId',
  'l purchase-cheapest not_listed itemId',
] as const;

const shapes = SHAPES.map((text) => {
  const [letter, type, reason, ...names] = text.split(' ') as [string, string, string, ...string[]];
  return { letter, type, reason, names };
});

const TIME_LENGTH = 9;
const SHORT_FORM = new RegExp(`^([\\w-]{${DIGEST_LENGTH}})([0-9a-z]{${TIME_LENGTH}})(.)`);
const packer = packerOf(row, ['id']);

/** The values and any user, if the facts are texts and numbers with just these names, in this order. */
function valuesOf(facts: object, names: string[], userId: string | undefined): unknown[] | undefined {
  const values: unknown[] = [];
  for (const name in facts) {
    const value = (facts as Record<string, unknown>)[name];
    if (name !== names[values.length] || (typeof value !== 'string' && typeof value !== 'number')) return undefined;
    values.push(value);
  }
  if (values.length !== names.length) return undefined;
  if (userId !== undefined) values.push(userId);
  return values;
}

/** The rejections of one commit share their time, and writing it in base 36 is slow. */
const latest = { atMs: NaN, text: '' };

/** One of a known shape is its digest, its time in base 36, the shape's letter and its values. Any other is JSON. */
function write(rejection: StoredRejection): void {
  const { digest, type, atMs, facts, reason, about, userIds, userId } = rejection;
  if (atMs !== latest.atMs) Object.assign(latest, { atMs, text: atMs.toString(36).padStart(TIME_LENGTH, '0') });
  if (!about && !userIds && digest.length === DIGEST_LENGTH && atMs >= 0 && latest.text.length === TIME_LENGTH) {
    for (const shape of shapes) {
      const values = shape.reason === reason && shape.type === type && valuesOf(facts, shape.names, userId);
      if (!values) continue;
      writer.raw(digest);
      writer.raw(latest.text);
      writer.raw(shape.letter);
      return writer.json(values);
    }
  }
  packer.write(rejection);
}

function decode(id: string, stored: string): StoredRejection {
  const [start, digest, time, letter] = SHORT_FORM.exec(stored) ?? [];
  if (!start) return packer.decode(stored, [id]);
  const shape = shapes.find((it) => it.letter === letter);
  const values = jsonIn(stored.slice(start.length));
  const hasUser =
    Array.isArray(values) && values.length > (shape?.names.length ?? 0) && typeof values.at(-1) === 'string';
  const userId = hasUser ? (values.pop() as string) : undefined;
  if (!shape || !Array.isArray(values) || values.length !== shape.names.length) {
    throw new Error('A stored rejection does not fit its shape');
  }
  const { type, reason, names } = shape;
  const facts: Record<string, unknown> = {};
  names.forEach((name, i) => (facts[name] = values[i] as unknown));
  const atMs = parseInt(time!, 36);
  return { id, digest: digest!, type, atMs, facts, reason, about: undefined, userIds: undefined, userId };
}

/** Apart from the accepted results, so that ageing these out never walks those. */
export const rejections = table('rejections', {
  noun: 'The rejection of',
  row,
  key: ['id'],
  transient: true,
  settledAt: ({ atMs }) => atMs,
  agesOut: true,
  codec: { write, decode },
});

/** Where the rejections note a conflict that nobody heard of. */
export const conflictNoteOf = (id: string) => pair(id, 'conflict');
