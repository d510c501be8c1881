import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { kinds } from '../../src/operations/import/kinds.js';
import { InputError, ImportReport } from '../../src/operations/import/report.js';
import { Sheet } from '../../src/operations/import/sheet.js';

const folder = mkdtempSync(join(tmpdir(), 'stockade-sheet-'));
afterAll(() => rmSync(folder, { recursive: true }));

/** The values of each good row, and the problems, one to a line. */
async function read(kind, content, given = {}) {
  const path = join(folder, 'sheet.csv');
  writeFileSync(path, content);
  const options = { encoding: 'utf-8', header: true, sale: 'gift', ...given };
  const report = new ImportReport();
  const rows = [];
  try {
    const sheet = await Sheet.open(path, kinds[kind]({}, options).columns, options, report);
    for await (const some of sheet.rows(report)) rows.push(...some.map((row) => Object.values(row).slice(1)));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    report.problem(error.line, error.message);
  }
  return { rows, problems: report.problems.map(({ line, message }) => `${line} ${message}`).join('\n') };
}
const problemsOf = async (...args) => (await read(...args)).problems;
const noHeader = { header: false };
// prettier-ignore
const twoCodes = { rows: [['A1', 'gift'], ['A2', 'gift']], problems: '' };

describe('the row limit', () => {
  const tooLong = (line) => expect.stringMatching(new RegExp(`^${line} the row is over 64 KiB[^\n]*$`));

  test('counts separators, wherever the row is', async () => {
    const commas = ','.repeat(70_000);
    expect(await problemsOf('codes', `code\nA1\n${commas}\nA2`)).toEqual(tooLong(3));
    expect(await problemsOf('codes', commas)).toEqual(tooLong(1));
    expect(await problemsOf('codes', `A1${commas}`, noHeader)).toEqual(tooLong(1));
  });

  test('does not count empty lines, which still have numbers', async () => {
    const content = `code,note\n\nA1,\n \n${'\r\n'.repeat(100_000)}#N/A,\n\n"open`;
    expect(await problemsOf('codes', content)).toMatch(/^100005 code looks changed.*\n100007 a quotation mark/);
  });

  test('lets a row of just that length pass', async () => {
    const withRowOf = (length) => `code,note\nA1,${'x'.repeat(length - 3)}\nA2,${'x'.repeat(length - 3)}`;
    expect(await read('codes', withRowOf(65_536))).toEqual(twoCodes);
    expect(await problemsOf('codes', withRowOf(65_537))).toEqual(tooLong(2));
  });
});

describe('headings', () => {
  test.each(['Coupon Code', 'PROMO_CODE', 'Gift card code', 'Vouchers', 'License Key', 'Gutscheincode', 'Code:\u200B'])(
    '%s heads codes, and is never one',
    async (heading) => {
      expect(await read('codes', `${heading}\nA1\nA2`)).toEqual(twoCodes);
      expect(await problemsOf('codes', `${heading}\nA1\nA2`, noHeader)).toMatch(/^1 .*leave out --no-header/);
      expect(await problemsOf('codes', `A1\n${heading}\nA2`, noHeader)).toMatch(/^2 /);
    },
  );

  test('an unknown one is listed and can be mapped, but not imported', async () => {
    const content = 'Kortingsbon\nA1\nA2';
    const problems = await problemsOf('codes', content);
    expect(problems).toMatch(/"Kortingsbon".*--column code=/);
    expect(problems).not.toContain('--no-header');
    expect(await problemsOf('codes', content, noHeader)).toMatch(/^1 this looks like a header/);
    expect(await problemsOf('codes', `Coupons\n${content}`)).toMatch(/^2 the row looks like a header/);
    expect(await read('codes', content, { column: [['code', 'kortingsbon']] })).toEqual(twoCodes);
  });

  test.each([
    ['SECRET1\nSECRET2', true],
    ['SECRET\nSECRET2\nSECRET3', false],
    ['secret\nsecrets\nsecreted', false],
    ['SECRET 2030\nA1\nA2', false],
  ])('%j is not printed, and only plain data earns the advice of --no-header', async (content, advised) => {
    const problems = await problemsOf('codes', content);
    expect(problems).toMatch(/^1 no heading is code/);
    expect(problems).not.toMatch(/secret/i);
    expect(problems.includes('--no-header')).toBe(advised);
  });

  test('a mapped heading outranks the known ones, and must be there', async () => {
    // prettier-ignore
    const column = [['userId', 'Name'], ['funds', 'Credit']];
    expect((await read('users', 'id,Name,Credit\n1,ada,5', { column, ignoreExtra: true })).rows).toEqual([
      ['ada', '', 5],
    ]);
    expect(await problemsOf('users', 'id,Name,Debit\n1,ada,5', { column })).toMatch(/no heading is "Credit".*"Debit"/);
    await expect(read('users', 'id\n1', { column: [['cash', 'x']] })).rejects.toThrow(/userId, name, funds/);
  });
});

describe('funds', () => {
  const funds = (cells, options) =>
    read('users', `userId;funds\n${cells.map((cell) => `ada;${cell}`).join('\n')}`, options);

  test.each([
    ['50.00', 5000],
    ['50', 5000],
    ['1.15', 115],
    ['.5', 50],
    ['12,5', 1250],
    ['0.070', 7],
    ['1,234.56', 123456],
    ['1.234,56 €', 123456],
    ["CHF 1'234.56", 123456],
    ['₹1,23,456.00', 12345600],
    ['R$ 1.234.567', 123456700],
    ['90071992547409.91', Number.MAX_SAFE_INTEGER],
    ['1,250', 125000, { decimalMark: '.' }],
    ['1,250', 125, { decimalMark: ',' }],
    ['1.005', 1005, { decimals: 3, decimalMark: '.' }],
    ['¥50.00', 50, { decimals: 0 }],
  ])('%s is %d', async (...[cell, expected, options]) => {
    expect(await funds([cell], { decimals: 2, ...options })).toEqual({ rows: [['ada', '', expected]], problems: '' });
  });

  test.each([
    ['1,250', '--decimal-mark'],
    ['1.250', '--decimal-mark'],
    ['0.125', 'round it to 2 decimals'],
    ['12,50', 'such as 1250.00', { decimalMark: '.' }],
    ...['-5.00', '(5.00)', '5.00-', '50¢', '5k', '5 CR', '1.2E+11', '1,2,3', '12 34', '$', '.'].map((cell) => [
      cell,
      'in digits',
    ]),
    ...['50.00', '$50', '1,250'].map((cell) => [cell, '--decimals 2', { decimals: undefined }]),
  ])('%s is refused with the fix', async (...[cell, fix, options]) => {
    const problems = await funds([cell], { decimals: 2, ...options }).then(({ problems }) => problems);
    expect(problems).toContain(`2 funds is "${cell}"`);
    expect(problems).toContain(fix);
  });

  test('are within the limit, and in one currency', async () => {
    const { problems } = await funds(['$1', '90071992547409.92', '€1'], { decimals: 2 });
    expect(problems).toMatch(/^3 funds must be .*2\^53-1\n4 funds is "€1": an earlier row is in \$/);
  });
});

test.each([
  ['balances-shop.csv', 'utf-8'],
  ['balances-aligned.csv', 'utf-8'],
  ['balances-excel-de.csv', 'windows-1252'],
  ['balances-unicode.txt', 'utf-16le'],
])('reads %s', async (name, encoding) => {
  const content = readFileSync(new URL(`fixtures/${name}`, import.meta.url));
  // prettier-ignore
  const rows = [['007', 'Zoë Brandt', 123450], ['1042', 'Smith, Ann', 7]];
  expect(await read('users', content, { encoding, decimals: 2 })).toEqual({ rows, problems: '' });
});

test.each([
  ['code\n"A1" \n "A2"', {}],
  ['code\nA1;\nA2;', {}],
  ['sep=,\nA1\nA2', noHeader],
])('reads %j as two codes', async (content, options) => {
  expect(await read('codes', content, options)).toEqual(twoCodes);
});

test('takes an odd id that is marked as text', async () => {
  const { rows } = await read('users', 'userId\n="a\u200Cb"\n="3-Mar"\n="Mary Ann"\nbob\n="Total"');
  expect(rows.map(([userId]) => userId)).toEqual(['a\u200Cb', '3-Mar', 'Mary Ann', 'bob', 'Total']);
});

const roundedCodes = [1, 2, 3, 4, 5].map((i) => `40001234123412${i}0`).join('\n');

test.each([
  ['users', 'cy,500', /^1 name is "500", which is ambiguous/, noHeader],
  ['users', 'ada,Ada\ncy,$5.00', /^2 name .*ambiguous/, noHeader],
  ['users', 'cy,12,50', /^1 name .*ambiguous/, noHeader],
  ['users', 'cy;Young, Cy', /^1 the separator is ambiguous/, noHeader],
  ['users', 'Kunde,Vorname,Guthaben\n1,Ada,5\n2,Bob,6', /^1 this looks like a header/, noHeader],
  ['users', 'userId,,name\nada,500,Ada', /^1 unknown columns column 2/],
  ['users', 'userId,funds,name\nada,5,\nbob,1,250,', /^3 the row has more cells/],
  ['users', 'userId,name,funds\nada,Ada,5\nbob,Bob,6\nExported on Monday,,', /^4 .*footer/],
  ['users', 'userId,funds,name\nada,5,"open\nbob,6,"shut"', /^2 text follows a closing quotation mark/],
  ['users', 'userId\nada\u200B', /^2 userId holds U\+200B/],
  ['items', 'userId,itemId\nada,e\u0301pe\u0301e', /^2 itemId holds U\+0301/],
  ['items', 'ada,axe\nuserId,itemId\nzed,bow', /^1 the row is above the header of line 2/],
  ['codes', 'AB 12\ncode\nYZ 89', /^1 the row is above the header/],
  ['codes', 'A1\ncode\nZ9', /^1 the row is above the header/],
  ['codes', 'code\nFALL5\nFALL5\u200B', /^3 code holds U\+200B, which cannot be typed$/],
  ['codes', 'code\n="FALL5 "', /^2 code begins or ends with a space/],
  ['codes', 'code\nA1;used', /^2 the row has more cells/],
  ['codes', 'code\n------\nA1\nA2\nA3\n(3 rows)', /^2 .*footer.*\n6 .*footer/],
  ['codes', 'Spring 2030\nA1\nA2', /^1 .*a title/, noHeader],
  ['codes', `code\n${roundedCodes}`, /^2 code has only zeros after 15 digits/],
  ...['5-Mar', '3/5/2030', '"123,456"', '123.00', 'NULL', '########', "'+A1", '“A1”'].map((cell) => [
    'codes',
    `code\n${cell}`,
    /^2 code looks changed by a spreadsheet/,
  ]),
  ['codes', '\uFEFFA1', /^1 code has garbled characters/, { ...noHeader, encoding: 'windows-1252' }],
  ['codes', 'PK\x03\x04\x14\0', /^1 the file is a workbook/],
  ['codes', Buffer.from('d0cf11e0a1b11ae10000', 'hex'), /^1 the file is a workbook/],
  ['codes', Buffer.from('\uFEFFA1\nA2', 'utf16le'), /^1 .*--encoding/, noHeader],
  ['codes', '', /^1 the file is empty/],
])('refuses %s of %j with the cause', async (...[kind, content, cause, options]) => {
  expect(await problemsOf(kind, content, options)).toMatch(cause);
});
