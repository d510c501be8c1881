import { hash } from 'node:crypto';
import { allPages, line, order, sale, times, user } from '../support/commerce.js';
import { accept } from '../upkeep/fixtures.js';
import { damageRow } from '../support/damage.js';
import { pruneAll } from './prune-all.js';
import { useShop } from './stockade.js';

const cli = useShop();
const importing = (kind, content, ...more) => cli.json(['import', kind, cli.file(content), ...more]);
const problemsIn = ({ problems }) => problems.map(({ line, message }) => `${line} ${message}`);

describe('import codes', () => {
  test('leaves out what was removed, in any later file and after a prune, until add-codes brings it back', async () => {
    const { client, redis, keys } = cli.shop;
    const run = (codes, ...more) => importing('codes', ['code', ...codes].join('\n'), '--sale=gift', ...more);
    await accept(cli.shop, [sale('gift', { kind: 'codes' }), sale('other', { kind: 'codes' })]);
    await run(['SECRET1', 'SECRET2']);
    await accept(cli.shop, [{ type: 'remove-codes', saleId: 'gift', codes: ['SECRET1', 'SECRET2'] }]);
    await pruneAll(cli.shop);

    const extended = ['SECRET2', 'SECRET3', 'SECRET1'];
    const notes = [expect.stringMatching(/^Left out .* add-codes brings back: line 2, line 4.$/)];
    expect(await run(extended)).toMatchObject({ code: 0, imported: 1, alreadyThere: 0, leftOut: 2, notes });
    expect(await client.sale('gift')).toMatchObject({ stock: 1 });
    expect(await run(extended, '--dry-run')).toMatchObject({ code: 0, leftOut: 2, notes });
    expect((await redis.hkeys(keys.removedCodes)).join()).toMatch(/^gift(?!.*SECRET)/);

    await accept(cli.shop, [{ type: 'add-codes', saleId: 'gift', codes: ['SECRET1'] }]);
    const both = await importing('codes', 'sale,code\ngift,SECRET1\ngift,SECRET2\nother,SECRET2');
    expect(both).toMatchObject({ imported: 1, alreadyThere: 1, leftOut: 1 });
    expect(await client.sale('gift')).toMatchObject({ stock: 2 });
  });
});

describe('import seats', () => {
  beforeEach(() =>
    accept(cli.shop, [
      { type: 'create-quota', quotaId: 'hall', kind: 'seats' },
      { type: 'create-quota', quotaId: 'floor', stock: 5 },
    ]),
  );
  const hall = () => allPages((cursor) => cli.shop.client.seats({ quotaId: 'hall', cursor, limit: 1_000 }));
  const twiceAtOnce = (content) =>
    Promise.all(
      times(2, () => cli.json(['import', 'seats', cli.file(content), '--quota', 'hall'], { ownProcess: true })),
    );
  const seatsInHall = async () => (await hall()).map(({ seat }) => seat);
  async function rowsInHall() {
    const rows = {};
    for (const { row, seat } of await hall()) rows[row] = rows[row] ? `${rows[row]} ${seat}` : seat;
    return rows;
  }

  test('keeps the order of the file, and adds nothing twice, even from two runs at once', async () => {
    const seats = times(4_500, (i) => `S${(i * 7) % 4_500}`);
    const fileOf = (count) => ['Seat No.', ...seats.slice(0, count)].join('\r\n');
    expect(await importing('seats', fileOf(300), '--quota', 'hall')).toMatchObject({ code: 0, imported: 300 });
    const both = await twiceAtOnce(fileOf(4_500));
    expect(both.map(({ code, imported, alreadyThere }) => [code, imported + alreadyThere])).toEqual([
      [0, 4_500],
      [0, 4_500],
    ]);
    expect(await seatsInHall()).toEqual(seats);
  });

  test('leaves out what was removed, in any later file and after a prune, until add-seats brings it back', async () => {
    const run = (seats) => cli.run(['import', 'seats', cli.file(['seat', ...seats].join('\n')), '--quota=hall']);
    await run(['A1', 'A2', 'A3']);
    await accept(cli.shop, [{ type: 'remove-seats', quotaId: 'hall', seats: ['A2', 'A3'] }]);
    await accept(cli.shop, [{ type: 'add-seats', quotaId: 'hall', seats: ['A3'] }]);
    await pruneAll(cli.shop);

    const again = await run(['A4', 'A3', 'A2', 'A1']);
    expect(await seatsInHall()).toEqual(['A1', 'A3', 'A4']);
    expect(again).toEqual({
      code: 0,
      stdout: 'Imported 1 row; 2 already there, 1 left out.\n',
      stderr: 'Left out what was removed from its quota, which only add-seats brings back: line 4 ("A2").\n',
    });
  });

  test('does not make a column of notes part of a name', async () => {
    expect(problemsIn(await importing('seats', 'A1,hall,aisle', '--no-header'))).toEqual([
      expect.stringMatching(/^1 the row has more cells.*read column 1 as seat, column 2 as quotaId;/),
    ]);
  });

  test('names a seat by its section and row when asked to', async () => {
    const plan = 'Block;Row;Seat\nStalls;A;1\nStalls;B;1\n="";Box;01\n';
    expect(problemsIn(await importing('seats', plan, '--quota=hall'))).toEqual([
      expect.stringMatching(/^3 repeats the seat, whatever its case, of line 2: .*--column row=HEADING/),
    ]);
    await importing('seats', plan, '--quota=hall', '--column=section=Block', '--column=row=Row');
    expect(await seatsInHall()).toEqual(['Stalls-A-1', 'Stalls-B-1', 'Box-01']);
    expect(Object.keys(await rowsInHall())).toEqual(['Stalls-A', 'Stalls-B', 'Box']);
  });

  const withRows = (seats) => ['Row,Seat', ...seats.map((seat) => `${seat[0]},${seat}`)].join('\n');
  const inRows = (seats, ...more) => importing('seats', withRows(seats), '--quota=hall', ...more);

  test('takes rows from a file in any order, and keeps sections apart', async () => {
    const plan = 'Area,Reihe,Platz\nStalls,A,S1\nCircle,A,C1\nstalls,a,S2\nStalls,N/A,S9\nCircle,A,C2\nCircle,A,C3';
    expect(await importing('seats', plan, '--quota=hall')).toMatchObject({
      imported: 6,
      notes: ['Seats with an empty row have no neighbours: line 5.'],
    });
    await importing('seats', 'Line,Seat\nX,X1\nX,X2', '--quota=hall', '--column=row=Line', '--whole-names');
    expect(await seatsInHall()).toEqual(['S1', 'C1', 'S2', 'S9', 'C2', 'C3', 'X1', 'X2']);
    expect(await rowsInHall()).toEqual({ 'Stalls-A': 'S1 S2', 'Circle-A': 'C1 C2 C3', X: 'X1 X2', undefined: 'S9' });
    await accept(cli.shop, [sale('gig', { quotaIds: ['hall'] })]);
    const [{ seats }] = await cli.shop.client.sendBatch([
      order('ada', { ...line('gig', 3), together: true }, { id: 'o' }),
    ]);
    expect(seats).toEqual(['C1', 'C2', 'C3']);
  });

  test('sorts a row that is shuffled or sorted as text, and leaves one that is numbered as chairs are', async () => {
    const rows = { A: 'A1 A10 A11 A2 A3 A4 A5 A6 A7 A8 A9', B: 'B5 B3 B1 B2 B4', C: 'C3 C2 C1', D: 'D1 D2 D3 D7 D8' };
    const { notes } = await inRows(Object.values(rows).flatMap((row) => row.split(' ')));
    expect(await rowsInHall()).toEqual({ ...rows, A: times(11, (i) => `A${i + 1}`).join(' ') });
    expect(notes).toEqual([
      expect.stringMatching(/order of their numbers: row "A"\.$/),
      expect.stringMatching(/aisle.*: row "D"\.$/),
    ]);
  });

  test('goes on with rows that were imported in part, even from two runs at once', async () => {
    const seats = times(1_200, (i) => `${'ABC'[i % 3]}${Math.floor(i / 3)}`);
    await inRows(seats.slice(0, 100));
    const both = await twiceAtOnce(withRows(seats));
    expect(both).toMatchObject(times(2, () => ({ code: 0, notes: [] })));
    expect(both[0].imported + both[1].imported).toBe(1_100);
    expect(await seatsInHall()).toEqual(seats);
    expect((await rowsInHall()).B).toBe(times(400, (i) => `B${i}`).join(' '));
  });

  test('makes no false neighbours of seats that come later', async () => {
    await importing('seats', 'seat\nB1', '--quota=hall');
    await inRows(['A2', 'A3', 'C1']);
    const { notes } = await inRows(['A1', 'A2', 'A3', 'A4', 'B1', 'B2']);
    expect(notes).toEqual([
      expect.stringMatching(/^Without a row.*: line 2\.$/),
      expect.stringMatching(/keep the row.*"B"/),
    ]);
    await inRows(['C2']);
    expect(await rowsInHall()).toEqual({ A: 'A2 A3 A4', B: 'B2', C: 'C1 C2', undefined: 'B1 A1' });
  });

  test('refuses a row over the limit before it imports anything, counting what the row has', async () => {
    await inRows(times(600, (i) => `A${i}`));
    expect(problemsIn(await inRows(['B1', ...times(401, (i) => `A${600 + i}`)]))).toEqual([
      expect.stringMatching(/^403 row "A" would have 1001 seats, and a row may have 1000/),
    ]);
    expect(await seatsInHall()).toHaveLength(600);
    expect(await inRows(times(1_000, (i) => `A${i}`))).toMatchObject({ code: 0, imported: 400 });
  });

  test('names every mistake, and imports nothing', async () => {
    expect(
      problemsIn(await importing('seats', 'seat,quota\nA1,hall\na1,hall\n3-Mar,hall\nA1,floor\nA1,typo\n')),
    ).toEqual([
      '3 repeats the seat, whatever its case, of line 2',
      expect.stringMatching(/^4 seat looks changed by a spreadsheet/),
      '5 quota "floor" is not a quota of seats',
      '6 its quota does not exist',
    ]);
    expect(await seatsInHall()).toEqual([]);
  });
});

describe('import vouchers', () => {
  beforeEach(() =>
    accept(cli.shop, [
      sale('gig', { stock: 9, needsVoucher: true }),
      ...['fans', 'press'].map((promotionId) => ({ type: 'create-promotion', promotionId, saleIds: ['gig'] })),
      { type: 'add-vouchers', promotionId: 'press', codes: ['Secret-Press'] },
    ]),
  );

  test('leaves out what was removed, in any spelling, until add-vouchers brings it back', async () => {
    const run = (...more) => importing('vouchers', 'code\nLeaked-1\nLeaked-2\nSafe-3', '--promotion=fans', ...more);
    await run();
    await accept(cli.shop, [{ type: 'remove-vouchers', promotionId: 'fans', codes: ['LEAKED-1', 'leaked-2'] }]);
    const notes = [expect.stringMatching(/^Left out .* add-vouchers brings back: line 2, line 3.$/)];
    expect(await run('--dry-run')).toMatchObject({ code: 0, leftOut: 2, notes });
    expect(await run()).toMatchObject({ code: 0, imported: 0, alreadyThere: 1, leftOut: 2, notes });

    await accept(cli.shop, [{ type: 'add-vouchers', promotionId: 'fans', codes: ['leaked-1'] }]);
    expect(await run()).toMatchObject({ imported: 0, alreadyThere: 2, leftOut: 1 });
  });

  test('adds each once, whatever its case, also after a prune', async () => {
    const codes = times(2_200, (i) => `Secret-${i}`);
    const run = (some) => importing('vouchers', ['Voucher Code', ...some].join('\n'), '--promotion', 'fans');
    expect(await run(codes.slice(0, 1_500))).toMatchObject({ code: 0, imported: 1_500 });
    await accept(cli.shop, [order('ada', line('gig'), { voucher: 'SECRET-7' })]);
    await pruneAll(cli.shop);
    expect(await run(codes.map((code) => code.toLowerCase()))).toMatchObject({ imported: 700, alreadyThere: 1_500 });
    expect(await cli.shop.client.promotion('fans')).toMatchObject({ vouchers: 2_200, uses: 1 });
  });

  test('finds a repeat in any spelling that an order would match', async () => {
    const run = (...codes) => importing('vouchers', ['code', ...codes].join('\n'), '--promotion=fans');
    expect(problemsIn(await run('İNDİRİM', 'ΔΩΡΟ', 'indirim', 'δώρο'))).toEqual([
      '4 repeats the voucher, whatever its case, of line 2',
      '5 repeats the voucher, whatever its case, of line 3',
    ]);

    // Stored as 0.2.0 did, with the marks in the hash.
    const { redis, keys } = cli.shop;
    const store = (code, promotionId) =>
      damageRow(redis, keys, 'vouchers', hash('sha256', code, 'base64url').slice(0, 22), `["${promotionId}",0,0]`);
    await Promise.all([store('İNDİRİM', 'fans'), store('ΔΏΡΟ', 'fans'), store('İLKBAHAR-VIP', 'press')]);
    expect(await run('İNDİRİM', 'ΔΩΡΟ', 'FAN1')).toMatchObject({ code: 0, imported: 1, alreadyThere: 2 });
    expect(problemsIn(await run('ilkbahar-vip'))).toEqual(['2 promotion "press" already has it']);
  });

  test.each([[['--promotion=fans']], [[]]])(
    'without a header, says how it read a column of notes: %j',
    async (flags) => {
      const [first] = problemsIn(await importing('vouchers', 'FAN1,for Ada\nFAN2,for Bob', '--no-header', ...flags));
      expect(first).toMatch(/^1 .*--no-header read column 1 as code, column 2 as promotionId; add a header/);
    },
  );

  test('names every mistake by its line, and never a voucher', async () => {
    const rows = ['code,promotion', 'Secret-ße\u0301,fans', 'SECRET-SSÉ,press', 'secret-press,fans', 'fans,Secret-1'];
    expect(problemsIn(await importing('vouchers', rows.join('\n')))).toEqual([
      '3 repeats the voucher, whatever its case, of line 2',
      '4 promotion "press" already has it',
      '5 its promotion does not exist',
    ]);
    const headless = await importing('vouchers', 'secret\nFAN1\nFAN2\n', '--promotion', 'fans');
    expect(problemsIn(headless)).toEqual([expect.stringMatching(/^1 no heading is code/)]);
    expect(JSON.stringify(headless)).not.toContain('secret');
    expect(await cli.shop.client.promotion('fans')).toMatchObject({ vouchers: 0 });
  });
});

describe('import assets', () => {
  beforeEach(() => accept(cli.shop, [user('ada'), user('bob'), { type: 'create-asset', assetId: 'gem' }]));
  const held = () => Promise.all(['ada', 'bob'].map(async (userId) => (await cli.shop.client.user(userId)).assets));

  test('deposits once, even after spending and a prune, and again under a label', async () => {
    const file = 'Player ID;Asset;Quantity\nada;gem;1 200\nada;wood;5,0\nbob;wood;0\n';
    expect(await importing('assets', file, '--create-assets')).toMatchObject({ code: 0, imported: 2 });
    await accept(cli.shop, [{ type: 'withdraw', userId: 'ada', assetId: 'gem', amount: 200 }]);
    expect(problemsIn(await importing('assets', file.replace(';5', ';6')))).toEqual([
      expect.stringMatching(/^3 an earlier import had another amount/),
    ]);
    await pruneAll(cli.shop);
    const again = await importing('assets', file);
    expect(again).toMatchObject({ code: 0, imported: 0, alreadyThere: 3 });
    expect(again.notes).toContainEqual(expect.stringMatching(/left out, even if it is spent/));
    await importing('assets', 'ada,1\nbob,2\n', '--asset=gem', '--label=prize', '--no-header');
    expect(await held()).toEqual([{ gem: 1_001, wood: 5 }, { gem: 2 }]);
  });

  test('names every mistake, and imports nothing', async () => {
    const rows = [
      'user,asset,amount',
      'ada,gem,1',
      'ada,gem,2',
      'cy,gem,1',
      'bob,Gem,1',
      'bob,gem,-1',
      'bob,gem,1.5',
      'bob,gem,$5',
      'bob,gem,',
    ];
    expect(problemsIn(await importing('assets', rows.join('\n')))).toEqual(
      [
        '3 repeats the user and asset',
        '4 there is no user',
        '5 there is no asset "Gem"',
        '6 amount is',
        '7 amount is',
        '8 amount is',
        '9 amount is empty',
      ].map((opening) => expect.stringContaining(opening)),
    );
    expect(await held()).toEqual([{}, {}]);
  });
});
