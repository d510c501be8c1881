import type { CommandOrStep } from '../../contract/commands.js';
import { limits } from '../../contract/limits.js';
import { isoTime } from '../../contract/values.js';
import type { Draft } from '../../store/draft.js';
import { reject, rules } from '../rule.js';
import { saleScope } from '../scopes.js';
import { appendCodes, codePositions, peekNewCodes } from './codes.js';
import { availableIn, campaigns, type Sale, saleIds, sales, viewSale } from './tables.js';

const msOf = (time: string | null | undefined) => (time ? Date.parse(time) : undefined);

const stockLevel = (saleId: string, sale: Readonly<Sale>) => ({
  saleId,
  stock: sale.stock,
  available: availableIn(sale),
});

function checkKind(draft: Draft, saleId: string, kind: Sale['kind']) {
  const sale = sales(draft).get(saleId);
  if (!sale) return reject('unknown_sale', { saleId });
  return sale.kind === kind ? undefined : reject('wrong_sale_kind', { saleId, kind: sale.kind });
}

/** A window that the command leaves alone is not judged, so a sale that has an empty one can still be paused. */
function checkWindow(sale: Readonly<Sale>, { saleId, startsAt, endsAt }: CommandOrStep<'update-sale'>) {
  if (startsAt === undefined && endsAt === undefined) return undefined;
  const from = startsAt === undefined ? sale.startsAtMs : msOf(startsAt);
  const to = endsAt === undefined ? sale.endsAtMs : msOf(endsAt);
  if (from === undefined || to === undefined || from < to) return undefined;
  return reject('invalid_window', { saleId, startsAt: isoTime(from), endsAt: isoTime(to) });
}

const peekSale = (draft: Draft, { saleId }: { saleId: string }) => sales(draft).peek(saleId);

export const saleRules = rules({
  'create-campaign': {
    peek: (draft, { campaignId }) => campaigns(draft).peek(campaignId),
    decide(draft, { campaignId, perUserLimit }) {
      if (campaigns(draft).get(campaignId) !== undefined) return reject('campaign_exists', { campaignId });

      campaigns(draft).set(perUserLimit, campaignId);
      draft.emit('campaign.created', { campaignId, perUserLimit });
      return { campaignId };
    },
  },

  'create-sale': {
    peek(draft, command) {
      peekSale(draft, command);
      if (command.campaignId !== undefined) campaigns(draft).peek(command.campaignId);
    },
    decide(draft, command) {
      const { saleId, campaignId } = command;
      if (sales(draft).get(saleId)) return reject('sale_exists', { saleId });
      if (campaignId !== undefined && campaigns(draft).get(campaignId) === undefined) {
        return reject('unknown_campaign', { campaignId });
      }

      const sale: Sale = {
        kind: command.kind,
        stock: command.stock ?? 0,
        held: 0,
        sold: 0,
        revenue: 0,
        price: command.price ?? 0,
        payment: command.payment,
        perUserLimit: command.perUserLimit,
        campaignId,
        startsAtMs: msOf(command.startsAt),
        endsAtMs: msOf(command.endsAt),
        paused: command.paused,
        createdAtMs: draft.nowMs,
      };
      sales(draft).set(sale, saleId);
      saleIds(draft).add(saleId);
      draft.emit('sale.created', { saleId, sale: viewSale(saleId, sale) });
      return stockLevel(saleId, sale);
    },
  },

  'update-sale': {
    peek: peekSale,
    decide(draft, command) {
      const { saleId, paused, perUserLimit, startsAt, endsAt } = command;
      const before = sales(draft).get(saleId);
      const rejection = before ? checkWindow(before, command) : reject('unknown_sale', { saleId });
      if (rejection) return rejection;

      const sale = sales(draft).edit(saleId);
      if (paused !== undefined) sale.paused = paused ?? false;
      if (perUserLimit !== undefined) {
        sale.formerLimit = Math.max(sale.formerLimit ?? 0, sale.perUserLimit ?? limits.amount);
        sale.perUserLimit = perUserLimit ?? undefined;
      }
      if (startsAt !== undefined) sale.startsAtMs = msOf(startsAt);
      if (endsAt !== undefined) sale.endsAtMs = msOf(endsAt);
      draft.emit('sale.updated', { saleId, sale: viewSale(saleId, sale) });
      return { saleId };
    },
  },

  'adjust-stock': {
    peek: peekSale,
    decide(draft, { saleId, delta }) {
      const rejection = checkKind(draft, saleId, 'counted');
      if (rejection) return rejection;
      const before = sales(draft).require(saleId);
      const available = availableIn(before);
      if (available + delta < 0) return reject('stock_in_use', { saleId, available }, saleScope(saleId));
      if (delta > limits.amount - before.stock) return reject('overflow', { saleId });

      const sale = sales(draft).edit(saleId);
      sale.stock += delta;
      draft.emit('stock.adjusted', { saleId, delta, stock: sale.stock });
      return stockLevel(saleId, sale);
    },
  },

  'add-codes': {
    peek: (draft, { saleId, codes }) => peekNewCodes(draft, saleId, sales(draft).peek(saleId)?.stock ?? 0, codes),
    decide(draft, { saleId, codes }) {
      const rejection = checkKind(draft, saleId, 'codes');
      if (rejection) return rejection;
      const seen = new Set<string>();
      for (const [index, code] of codes.entries()) {
        // The rejection gives the position, because the code itself may still be unissued.
        if (seen.has(code) || codePositions(draft).get(saleId, code) !== undefined)
          return reject('duplicate_code', { saleId, index });
        seen.add(code);
      }

      appendCodes(draft, saleId, sales(draft).require(saleId).stock, codes);
      const sale = sales(draft).edit(saleId);
      sale.stock += codes.length;
      draft.emit('codes.added', { saleId, count: codes.length, stock: sale.stock });
      return stockLevel(saleId, sale);
    },
  },
});
