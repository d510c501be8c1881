import { Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULT_SHOP, SHOP_NAME, SHOP_NAME_RULE } from '../contract/names.js';

export const shopOption = () =>
  new Option('--shop <name>', 'the shop').default(DEFAULT_SHOP).argParser((name) => {
    if (!SHOP_NAME.test(name)) throw new InvalidArgumentError(`A shop's name is ${SHOP_NAME_RULE}.`);
    return name;
  });

export const jsonOption = () => new Option('--json', 'report as JSON');

/** What `--shop` and `--json` give. */
export interface ShopFlags {
  shop: string;
  json?: boolean;
}

/** A command that takes those two. */
export const shopCommand = (name: string, description: string) =>
  new Command(name).description(description).addOption(shopOption()).addOption(jsonOption());

export function addColumn(mapping: string, earlier: [string, string][] = []): [string, string][] {
  const [, field, heading] = /^([^=]+)=(.*\S.*)$/s.exec(mapping) ?? [];
  if (!field || !heading) throw new InvalidArgumentError('Write it as field=heading.');
  return [...earlier, [field, heading]];
}
