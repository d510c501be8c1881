import type { View } from '../../../../contract/reads.js';
import { commandAction } from './action.js';
import { assetField, type Field, textField } from './fields.js';

type User = Pick<View<'user'>, 'userId' | 'frozen'>;

export const createUser = commandAction('create-user', {
  label: 'New user',
  title: 'Create a user',
  verb: 'Create',
  done: 'The user was created.',
  fields: [
    textField('userId', 'User id'),
    textField('name', 'Name', { required: false }),
    { name: 'funds', label: 'Funds', kind: 'money', hint: 'None if empty.' },
  ],
});

export const rename = ({ userId, name }: View<'user'>) =>
  commandAction('update-user', {
    label: 'Rename',
    title: `Rename ${userId}`,
    done: 'The user was renamed.',
    fixed: { userId },
    fields: [textField('name', 'Name', { initial: name })],
  });

export function freeze({ userId, frozen }: User) {
  const label = frozen ? 'Unfreeze' : 'Freeze';
  return commandAction('update-user', {
    label,
    title: `${label} ${userId}`,
    about: frozen
      ? 'They can order and trade again.'
      : 'They cannot order, trade or give until unfrozen. Their listings and offers are withdrawn for good.',
    done: frozen ? 'The user was unfrozen.' : 'The user was frozen.',
    fixed: { userId, frozen: !frozen },
  });
}

const amountFields: Field<'amount' | 'assetId'>[] = [
  { name: 'amount', label: 'Amount', kind: 'money', required: true, asset: ({ assetId }) => assetId?.trim() },
  assetField('assetId', 'Asset'),
];

/** Taking from a frozen user is a choice of its own. */
export const forceField = ({ frozen }: User): Field<'force'> => ({
  name: 'force',
  label: 'Take it although the user is frozen',
  kind: 'flag',
  when: () => frozen,
});

export const deposit = ({ userId }: User) =>
  commandAction('deposit', {
    label: 'Deposit',
    title: `Deposit to the wallet of ${userId}`,
    done: 'The deposit was made.',
    fixed: { userId },
    fields: amountFields,
  });

export const withdraw = (user: User) =>
  commandAction('withdraw', {
    label: 'Withdraw',
    title: `Withdraw from the wallet of ${user.userId}`,
    about: 'The amount leaves the shop.',
    done: 'The withdrawal was made.',
    fixed: { userId: user.userId },
    fields: [...amountFields, forceField(user)],
  });

export const transfer = ({ userId }: User) =>
  commandAction('transfer', {
    label: 'Transfer',
    title: `Transfer from the wallet of ${userId}`,
    done: 'The transfer was made.',
    fixed: { fromId: userId },
    fields: [textField('toId', 'To the user'), ...amountFields],
  });
