import type { Health } from '../../answers.js';
import { post } from '../api.js';
import { counted } from '../format.js';
import type { Action } from './action.js';

type Follower = Pick<Health['followers'][number], 'kind' | 'name'>;

const WORDING = {
  retry: { verb: 'Retry', did: 'retried', about: 'Mend the cause first. The events that wait behind go on too.' },
  discard: {
    verb: 'Discard',
    did: 'discarded',
    about: 'What is discarded is never delivered. The events that wait behind go on.',
  },
};

/** Lets go of one event that a follower gave up on, or of them all. */
export function release(how: keyof typeof WORDING, { kind, name }: Follower, event?: string): Action {
  const { verb, did, about } = WORDING[how];
  return {
    label: event ? verb : `${verb} all`,
    title: `${verb} ${event ? `the event ${parseInt(event)} for ${name}` : `every event that ${name} gave up on`}`,
    about,
    done: `It was ${did}.`,
    final: how === 'discard',
    fields: [],
    allowed: ({ scopes }) => scopes.includes('manage'),
    async send(shop) {
      const { events } = await post<{ events: number }>(`shops/${shop}/${kind}s/${name}/${how}`, { event });
      return events > 0 ? `${counted(events, 'event')} ${did}.` : 'That had already been retried or discarded.';
    },
  };
}
