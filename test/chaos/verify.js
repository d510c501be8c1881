import { all } from '../model/helpers.js';
import { marketView } from '../model/items.js';
import { asJson } from '../model/model.js';
import { offerView, openOffers } from '../model/offers.js';
import { orderRead } from '../model/order-records.js';
import { promotionView } from '../model/promotions.js';
import { campaignsView, salesView } from '../model/sales.js';
import { quotaView } from '../model/stock.js';
import { userView } from '../model/users.js';
import { ASSETS, KINDS } from '../workload/names.js';
import { History } from './history.js';
import { isLive, sighting } from './ledger.js';
import { readRecords } from './records.js';
import { Replay } from './replay.js';

/** An accepted command leaves an event, unless it says that it changed nothing or the hold was longer already. */
const mayDoNothing = ({ type, unchanged }) => unchanged || type === 'extend-hold';

/**
 * Checks a shop that has come to rest against what its callers were told, and returns how many commands
 * were accepted and rejected, and what became of orders. `client` reads the shop, and `redis` is a connection to its primary.
 * In a round that was `cutShort`, commands that were still on their way are owed nothing.
 */
export async function verifyShop({ shop, ledger, client, redis, archive, violations, cutShort }) {
  const records = await readRecords(redis, shop, ledger, client, archive);
  for (const [id, { prunable }] of ledger.entries) if (prunable && !records.has(id)) records.set(id, prunable);
  const unseen = new Set(ledger.sightings);
  for (const { result } of records.values()) {
    for (const { orderId, orderState, version } of result.results ?? [result]) {
      if (orderState) unseen.add(sighting.order({ orderId, state: orderState, version }));
    }
  }

  const mayBeGone = ({ state, updatedAt }) => !isLive(state) && Date.parse(updatedAt) < ledger.prunedBeforeMs;

  const replay = new Replay(violations, { mayBeGone, onChange: (events) => history.note(events) });
  const { model } = replay;
  const history = new History(model, unseen);
  await replayJournal(client, ledger, replay, violations);
  for (const state of unseen) violations.add('state-not-in-journal', state);
  if (!cutShort) checkWorkDone(replay, violations);

  const decided = { accepted: 0, rejected: 0, ...history.counts };
  for (const [id, entry] of ledger.entries) {
    const { command, told, lapsed = [] } = entry;
    const record = records.get(id) ?? (told ? undefined : lapsed.at(-1));
    if (record) decided[record.result.status]++;
    if (told || !cutShort) checkDelivery(entry, record?.result, violations);
    checkEffect(command, record, history, violations);
    for (const rejection of lapsed) if (rejection !== record) checkRejection(command, rejection, history, violations);
  }
  await checkFinalState(client, model, violations);
  await checkOrders(client, model, mayBeGone, violations);
  return decided;
}

/** The whole journal, in pages. What was pruned comes from the follower, which had read it by then. */
async function* wholeJournal(client, { followed, prunedBeforeMs }) {
  let page = await client.events({ limit: 1_000 });
  const pruned = page.items.length > 0 ? parseInt(page.items[0].cursor) - 1 : 0;
  const events = followed.slice(0, pruned).map((text) => JSON.parse(text));
  yield events.filter(({ at }) => Date.parse(at) < prunedBeforeMs);
  for (; page.items.length > 0; page = await client.events({ cursor: page.cursor, limit: 1_000 })) yield page.items;
}

async function replayJournal(client, ledger, replay, violations) {
  const { entries, followed } = ledger;
  let count = 0;
  for await (const events of wholeJournal(client, ledger)) {
    for (const event of events) {
      const seen = followed[count++];
      if (parseInt(event.cursor) !== count) violations.add('journal-gap', `event ${count} has cursor ${event.cursor}`);
      if (seen && seen !== JSON.stringify(event)) violations.add('changed-event', `${seen} became`, event);
      try {
        replay.follow(event, (id) => entries.get(id).command);
      } catch (error) {
        violations.add('impossible-event', error.message, event);
      }
    }
  }
  replay.expectNoEventsOwed();
  if (followed.length > count) violations.add('changed-event', `${followed.length} were seen, and ${count} remain`);
}

function checkWorkDone(replay, violations) {
  const { model, unrefunded } = replay;
  for (const chore of replay.workOwed()) violations.add('work-left-undone', chore);
  for (const { saleId } of all(model.sales).filter(({ cancelledAt }) => cancelledAt)) {
    const [said, left] = [unrefunded.get(saleId) ?? 0, model.ofSale(saleId, 'confirmed')];
    violations.expectSame('wrong-final-state', `unrefunded units of ${saleId}`, said, left);
  }
}

function checkDelivery({ command, told, mayRun, enqueued }, result, violations) {
  const { id } = command;
  if (!result) {
    if (told) violations.add('lost-result', id, told);
    else if (enqueued) violations.add('lost-enqueue', id, command);
    else if (mayRun) violations.add('left-without-result', id, command);
  } else if (!mayRun) violations.add('ran-though-refused', id, result);
  else if (told) violations.expectSame('changed-result', id, result, told);
}

function checkEffect(command, record, history, violations) {
  const { id } = command;
  const result = record?.result;
  const { decided } = history.model;
  if (decided.has(id)) {
    violations.expectSame('result-differs-from-effect', id, result, decided.get(id).result);
  } else if (result?.status === 'accepted' && !(result.results ?? [result]).every(mayDoNothing)) {
    violations.add('lost-effect', id, result);
  } else if (record) checkRejection(command, record, history, violations);
}

/** The journal cannot show what a transaction's earlier steps would have done, so only the first is judged. */
function checkRejection(command, { result, atMs }, history, violations) {
  if (result.reason !== 'sold_out' || result.step > 0) return;
  if (!history.wasSoldOut(command.commands?.[0] ?? command, result, atMs))
    violations.add('stranded', command.id, result);
}

async function checkFinalState(client, model, violations) {
  const expectSame = (what, found, expected) =>
    violations.expectSame('wrong-final-state', what, found, asJson(expected));
  const views = {
    user: [...model.users.keys()].map((userId) => userView(model, userId)),
    asset: all(model.assets),
    offer: openOffers(model).map(offerView),
    campaign: campaignsView(model),
    sale: salesView(model),
    quota: [...model.quotas.keys()].map((quotaId) => quotaView(model, quotaId)),
    promotion: [...model.promotions.keys()].map((promotionId) => promotionView(model, promotionId)),
  };
  for (const [read, list] of Object.entries(views)) {
    const idOf = (view) => view[`${read}Id`];
    await Promise.all(
      list.map(async (view) => expectSame(`${read} ${idOf(view)}`, await client[read](idOf(view)), view)),
    );
  }
  for (const search of [undefined, ...ASSETS].flatMap((currency) => [{ currency }, { currency, kind: KINDS[0] }])) {
    expectSame('market', (await client.market({ ...search, limit: 1_000 })).items, marketView(model, search));
  }
}

async function checkOrders(client, model, mayBeGone, violations) {
  const orders = all(model.orders).map((order) => asJson(orderRead(model, order)));

  for (let some; (some = orders.splice(0, 1_000)).length > 0;) {
    const found = await Promise.all(some.map(({ orderId }) => client.order(orderId)));
    some.forEach((order, i) => {
      if (found[i] || !mayBeGone(order)) violations.expectSame('wrong-final-state', 'an order', found[i], order);
    });
  }
}
