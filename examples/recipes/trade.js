const give = (fromId, toId, { items = [], assets = {}, funds }) => [
  ...items.map((itemId) => ({ type: 'transfer-item', fromId, toId, itemId })),
  ...Object.entries(assets).map(([assetId, amount]) => ({ type: 'transfer', fromId, toId, assetId, amount })),
  ...(funds ? [{ type: 'transfer', fromId, toId, amount: funds }] : []),
];

/** Each side is `{ userId, items, assets, funds }`, as both have agreed to it. */
export async function trade(shop, tradeId, first, second) {
  const commands = [...give(first.userId, second.userId, first), ...give(second.userId, first.userId, second)];
  const result = await shop.transaction({ id: `trade:${tradeId}`, commands });
  if (result.status === 'accepted') return { traded: true };
  return { traded: false, reason: result.reason, side: commands[result.step]?.fromId };
}
