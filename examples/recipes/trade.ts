import type { ShopClient, Step } from 'stockade/client';

/** What one player gives, as both have agreed to it. */
type Side = { userId: string; items?: string[]; assets?: Record<string, number>; funds?: number };

function give({ userId: fromId, items = [], assets = {}, funds }: Side, toId: string) {
  const steps: Step<'transfer' | 'transfer-item'>[] = [];
  for (const itemId of items) steps.push({ type: 'transfer-item', fromId, toId, itemId });
  for (const assetId in assets) steps.push({ type: 'transfer', fromId, toId, assetId, amount: assets[assetId] });
  if (funds) steps.push({ type: 'transfer', fromId, toId, amount: funds });
  return steps;
}

export async function trade(shop: ShopClient, tradeId: string, first: Side, second: Side) {
  const commands = [...give(first, second.userId), ...give(second, first.userId)];
  const result = await shop.transaction({ id: `trade:${tradeId}`, commands });
  if (result.status === 'accepted') return { traded: true };
  return { traded: false, reason: result.reason, side: 'step' in result ? commands[result.step].fromId : undefined };
}
