// Compiled by package.test.ts, and never run.
import type { CommandInput, Failure, Outcome, Result, ShopClient, Step, StepResult } from 'stockade/client';

/** Unlike an assignment, this also fails for `any`, `never` and a narrower type. */
type Same<A, B> = 0 extends 1 & A ? false : [A, B] extends [B, A] ? true : false;
declare function typeOf<Actual>(value: Actual): { is<Expected>(same: Same<Actual, Expected>): void };

type Deposit = Result<'deposit'> | Failure;
type Order = Result<'place-order'> | Failure;

export async function batches(shop: ShopClient, userIds: string[], mixed: readonly CommandInput[]): Promise<void> {
  const deposit = { id: 'd', type: 'deposit', userId: 'ada', amount: 5 } as const;
  const order = { id: 'o', type: 'place-order', userId: 'ada', lines: [{ saleId: 'gpu', quantity: 1 }] } as const;
  const deposits = userIds.map((userId) => ({ ...deposit, userId }));

  const [paid, ordered] = await shop.sendBatch([{ id: 'd', type: 'deposit', userId: 'ada', amount: 5 }, order]);
  if (paid.status === 'accepted' && ordered.status === 'accepted') void (paid.funds + ordered.total);

  typeOf(await shop.sendBatch([deposit, order])).is<[Deposit, Order]>(true);
  typeOf(await shop.sendBatch([deposit, order] as const)).is<[Deposit, Order]>(true);
  typeOf(await shop.sendBatch(deposits)).is<Deposit[]>(true);
  typeOf(await shop.sendBatch([order, ...deposits])).is<[Order, ...Deposit[]]>(true);
  const inline = await shop.sendBatch(userIds.map((id) => ({ id, type: 'deposit', userId: id, amount: 5 })));
  typeOf(inline).is<Deposit[]>(true);
  typeOf(await shop.sendBatch([deposit, order].reverse())).is<(Deposit | Order)[]>(true);
  typeOf(await shop.sendBatch(mixed)).is<Outcome[]>(true);

  // @ts-expect-error The amount is missing.
  await shop.sendBatch([{ id: 'd', type: 'deposit', userId: 'ada' }]);
  // @ts-expect-error There is no such field.
  await shop.sendBatch([{ id: 'd', type: 'create-user', userId: 'ada', balance: 5 }]);
}

type Paid = StepResult<'deposit'>;
type Granted = StepResult<'grant-item'>;
declare function resultsOf<R>(outcome: R): R extends { results: infer Results } ? Results : never;

export async function transactions(shop: ShopClient, userIds: string[], mixed: readonly Step[]): Promise<void> {
  const deposit: Step<'deposit'> = { type: 'deposit', userId: 'ada', amount: 5 };
  const grant = { type: 'grant-item', userId: 'ada', itemId: 'axe' } as const;
  const deposits = userIds.map((userId) => ({ ...deposit, userId }));
  const [id, type] = ['t', 'transaction'] as const;

  const own = await shop.transaction({ id, commands: [{ type: 'deposit', userId: 'ada', amount: 5 }, grant] });
  typeOf(resultsOf(own)).is<[Paid, Granted]>(true);
  if (own.status === 'accepted') void own.results[0].funds;
  else if (own.reason === 'unknown_user') void [own.step, own.userId];
  const result: Result<'transaction'> = own;
  void result;

  typeOf(resultsOf(await shop.transaction({ id, commands: [grant, ...deposits] }))).is<[Granted, ...Paid[]]>(true);
  typeOf(resultsOf(await shop.transaction({ id, commands: deposits }))).is<Paid[]>(true);
  typeOf(resultsOf(await shop.transaction({ id, commands: mixed }))).is<StepResult[]>(true);

  const sent = await shop.send({ id, type, commands: [{ type: 'deposit', userId: 'ada', amount: 5 }, grant] });
  typeOf(resultsOf(sent)).is<[Paid, Granted]>(true);
  typeOf(await shop.send<'deposit'>({ ...deposit, id })).is<Result<'deposit'>>(true);

  const [first, lone, second, third] = await shop.sendBatch([
    { id, type: 'transaction', commands: [{ type: 'deposit', userId: 'ada', amount: 5 }, grant] },
    { ...deposit, id },
    { id, type, commands: [grant, ...deposits] },
    { id, type, commands: mixed },
  ]);
  typeOf(resultsOf(first)).is<[Paid, Granted]>(true);
  typeOf(lone).is<Deposit>(true);
  typeOf(resultsOf(second)).is<[Granted, ...Paid[]]>(true);
  typeOf(resultsOf(third)).is<StepResult[]>(true);
  const many = await shop.sendBatch(userIds.map((id) => ({ id, type, commands: [deposit, grant] as const })));
  typeOf(resultsOf(many[0]!)).is<[Paid, Granted]>(true);

  // @ts-expect-error A step has no id.
  await shop.transaction({ id, commands: [{ ...deposit, id }] });
  // @ts-expect-error There is no such field.
  await shop.transaction({ id, commands: [{ type: 'create-user', userId: 'ada', balance: 5 }] });
  // @ts-expect-error There is no such field.
  await shop.send({ id, type, commands: [{ type: 'create-user', userId: 'ada', balance: 5 }] });
  // @ts-expect-error There is no such field.
  await shop.sendBatch([{ id, type, commands: [{ type: 'create-user', userId: 'ada', balance: 5 }] }]);
  // @ts-expect-error A transaction is no step.
  await shop.transaction({ id, commands: [{ type, commands: [deposit] }] });
}
