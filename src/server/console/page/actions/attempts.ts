import type { Result } from '../../../../contract/results.js';
import type { ApiError } from '../api.js';
import { randomText } from './action.js';
import type { Texts, Values } from './fields.js';

/* What outlasts a form: a command whose fate is not known, and what was typed before Escape. */

export const newId = () => `console-${randomText()}`;

export interface Attempt {
  id: string;
  texts: Texts;
  values: Values;
  send: () => Promise<Result | string>;
}

/** What was sent and may yet take effect. Until that is known, its form sends nothing else, even if opened anew. */
export const unsettled = new Map<string, Attempt>();

/** Only the fields that were changed, so that the others follow the shop. */
export const typedEarlier = new Map<string, Texts>();

export const mayTakeEffect = ({ code }: ApiError) => !code || code === 'outcome_unknown' || code === 'internal';
