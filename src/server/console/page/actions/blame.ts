import type { Reason } from '../../../../contract/commands.js';
import type { Result } from '../../../../contract/results.js';
import { number } from '../format.js';
import { type Field, FieldError, type Values } from './fields.js';

/* Turns the service's "no" into a field at fault, in the words of the form. */

type Facts = Record<string, string> & { available: number; index: number };

/** `entry` is the one of a list that the rejection points to. */
type Wording = (facts: Facts, entry: string) => string;

const taken = () => 'is taken';
const unknown = (id: string | undefined, noun: string) => `names “${id}”, which is no ${noun} of this shop`;

/** By reason: the fields that may be at fault, of which the first that the form has is. */
const BLAMES: Partial<Record<Reason, [fields: string, Wording]>> = {
  sale_exists: ['saleId', taken],
  quota_exists: ['quotaId', taken],
  campaign_exists: ['campaignId', taken],
  promotion_exists: ['promotionId', taken],
  user_exists: ['userId', taken],
  asset_exists: ['assetId', taken],
  unknown_sale: ['saleIds _sale', ({ saleId }) => unknown(saleId, 'sale')],
  unknown_quota: ['quotaIds', ({ quotaId }) => unknown(quotaId, 'quota')],
  unknown_campaign: ['campaignId', ({ campaignId }) => unknown(campaignId, 'campaign')],
  unknown_asset: ['assetId currency', ({ assetId }) => unknown(assetId, 'asset')],
  unknown_user: ['toId buyerId userId', ({ userId }) => unknown(userId, 'user')],
  unknown_voucher: ['voucher', () => 'is not one of this shop'],
  two_seat_quotas: ['quotaIds', ({ quotaId }) => `has “${quotaId}” as a second quota of seats, and may have only one`],
  mixed_currency: ['amountOff', ({ saleId }) => `needs sales of one currency, and “${saleId}” is paid in another`],
  duplicate_code: ['codes', (_, entry) => `has “${entry}” twice, or it was added before`],
  unknown_code: ['codes', (_, entry) => `has “${entry}” twice, or it is not there to remove`],
  code_issued: ['codes', (_, entry) => `has “${entry}”, which was issued`],
  duplicate_seat: ['seats', ({ seat }) => `has “${seat}” twice, or it was added before`],
  unknown_seat: ['seats _seats', ({ seat }) => `has “${seat}” twice, or it is not there to remove`],
  seat_taken: ['seats _seats', ({ seat }) => `has “${seat}”, which is held or sold`],
  stock_in_use: ['delta codes', ({ available }) => `can remove at most ${number(available)}: the rest is held or sold`],
  sold_out: ['_quantity', ({ available }) => `is more than the ${number(available)} that are available`],
  wrong_amount: ['_amount', () => 'must be the part of the total that no wallet pays'],
  own_order: ['toId', () => 'has the order already'],
  already_owned: ['toId buyerId itemId', ({ userId }) => `will not do: “${userId}” has this item already`],
  invalid_window: ['endsAt', () => 'must be later than Starts'],
  wrong_seed: ['seed', () => 'is not the one whose hash the raffle was created with'],
  overflow: ['amount delta', () => 'is too large'],
};

/** The service names the field first, as in `codes[2] holds ...`. */
function blameInvalid(fields: Field[], message: string): FieldError | undefined {
  const [, name, index, problem] = /^(\w+)(?:\[(\d+)\])? ([^;]+)/.exec(message) ?? [];
  const field = fields.find((it) => it.name === name);
  const words = problem
    ?.replace(/from (\d+) to 2\^53-1/, 'of at least $1')
    .replace(/a string (of .*), or an integer.*/, 'text $1')
    .replace(/\b[a-z]+[A-Z]\w*/g, (other) => fields.find((it) => it.name === other)?.label ?? other);
  return field && new FieldError(field, index ? `has an entry, number ${Number(index) + 1}, that ${words}` : words!);
}

export function blame(
  fields: Field[],
  values: Values,
  result: Result & { status: 'rejected' },
): FieldError | undefined {
  if (result.reason === 'invalid') return blameInvalid(fields, result.message);
  if (!Object.hasOwn(BLAMES, result.reason)) return undefined;
  const [names, wording] = BLAMES[result.reason as Reason]!;
  const field = fields.find(({ name }) => names.split(' ').includes(name));
  const facts = result as unknown as Facts;
  return field && new FieldError(field, wording(facts, (values[field.name] as string[] | null)?.[facts.index] ?? ''));
}
