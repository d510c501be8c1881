import type { View } from '../../../../contract/reads.js';
import { commandAction } from './action.js';
import { linesFields, textField } from './fields.js';
import { deltaField } from './sales.js';

export const createQuota = commandAction('create-quota', {
  label: 'New quota',
  title: 'Create a quota',
  about: 'Capacity that several sales share. Name it when you create each sale.',
  verb: 'Create',
  done: 'The quota was created.',
  leadsTo: ({ quotaId }) => ['quota', quotaId as string],
  fields: [
    { name: 'quotaId', label: 'Quota id', kind: 'text', required: true },
    {
      name: 'kind',
      label: 'Holds',
      kind: 'choice',
      options: { counted: 'Counted units', seats: 'Seats, added afterwards' },
    },
    { name: 'stock', label: 'Stock', kind: 'count', required: true, when: ({ kind }) => kind === 'counted' },
  ],
});

const rowField = textField('row', 'Row', {
  required: false,
  hint: 'Its seats are neighbours, in the order in which you add them.',
});

export function restockQuota({ quotaId, kind }: View<'quota'>) {
  const wording = { title: `Restock the quota ${quotaId}`, done: 'The quota was changed.', fixed: { quotaId } };
  return kind === 'seats'
    ? commandAction('add-seats', {
        ...wording,
        label: 'Add seats',
        fields: [rowField, ...linesFields('seats', 'Seats', 'seat')],
      })
    : commandAction('adjust-quota', { ...wording, label: 'Restock', fields: [deltaField] });
}

export const removeSeats = ({ quotaId, kind, available }: View<'quota'>) =>
  kind === 'seats' &&
  available > 0 &&
  commandAction('remove-seats', {
    label: 'Remove seats',
    title: `Remove seats from ${quotaId}`,
    about: 'Only free seats can be removed.',
    done: 'The seats were removed.',
    fixed: { quotaId },
    fields: linesFields('seats', 'Seats', 'seat'),
  });
