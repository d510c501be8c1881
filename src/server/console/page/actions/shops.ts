import { type ApiError, post } from '../api.js';
import type { Action } from './action.js';
import { textField } from './fields.js';

export const addShop: Action = {
  label: 'New shop',
  title: 'Add a shop',
  about: 'Every service starts to serve it. It shares nothing with the other shops.',
  verb: 'Add',
  done: 'The shop was added.',
  fields: [textField('name', 'Name', { hint: 'Letters, digits, "_", "." or "-".' })],
  allowed: ({ isMain }) => isMain,
  async send(_shop, _id, values) {
    const { added } = await post<{ added: boolean }>('shop-list/add', values);
    return added ? this.done : 'That shop had already been added.';
  },
};

export const removeShop = (name: string): Action => ({
  label: 'Remove',
  title: `Remove the shop ${name}`,
  about:
    'It deletes all its orders, wallets, keys and events, also from the archive and the mirror. Nobody is refunded.',
  verb: 'Remove the shop',
  done: 'The shop was removed.',
  final: true,
  fields: [{ name: '_name', label: 'Name of the shop', kind: 'text', hint: 'Type it to confirm.', mustBe: name }],
  allowed: ({ isMain }) => isMain,
  async send() {
    try {
      await post('shop-list/remove', { name });
      return this.done;
    } catch (error) {
      if ((error as ApiError).code !== 'unknown_shop') throw error;
      return 'The shop had already been removed.';
    }
  },
});
