import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { node, ROOT } from '../e2e/support.js';
import { filesIn, PAGES, read } from './support.js';

const proseOf = (page) => read(page).replace(/^```.*?^```/gms, '');

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\((?!\w+:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
    from: page,
    path: path ? join(dirname(page), path) : page,
    anchor,
  }));

const isBroken = ({ path, anchor }) => !existsSync(join(ROOT, path)) || (anchor && !anchorsOf(path).includes(anchor));

test('the generated parts are up to date; if not, run `npm run docs`', async () => {
  expect(await node(['scripts/docs/index.js', '--check'])).toEqual({ code: 0, stdout: '', stderr: '' });
  expect(read('docs/commands.md')).toContain('### place-order');
});

test('every link leads to a file and a heading', () => {
  const links = [...PAGES, 'CHANGELOG.md', ...filesIn('examples', /\.md$/)].flatMap(linksOf);
  expect(links.length).toBeGreaterThan(100);
  expect(links.filter(isBroken)).toEqual([]);
});

test('so does every page that a message, a comment or an alert names', () => {
  const named = [...filesIn('src', /\.tsx?$/), 'docs/alerts.yml'].flatMap((from) =>
    [...read(from).matchAll(/(?:"([\w ]+)" in )?(docs\/[\w-]+\.md)/g)].map(([, heading, path]) => ({
      from,
      path,
      anchor: heading?.toLowerCase().replaceAll(' ', '-'),
    })),
  );
  expect(named).toContainEqual(expect.objectContaining({ anchor: 'hosted-redis' }));
  expect(named.filter(isBroken)).toEqual([]);
});

test('every source file that a page names is there', () => {
  const named = PAGES.flatMap((from) =>
    [...proseOf(from).matchAll(/`((?:src|test|scripts|bench|examples)\/[\w./-]+)`/g)].map(([, path]) => ({
      from,
      path,
    })),
  );
  expect(named.filter(({ from }) => from !== 'docs/tutorial.md').filter(isBroken)).toEqual([]);
});

test('the README lists every page, and the recipes page every recipe', () => {
  expect(linksOf('README.md').map(({ path }) => path)).toEqual(expect.arrayContaining(PAGES.slice(1)));
  for (const recipe of filesIn('examples/recipes', /./)) expect(read('docs/recipes.md')).toContain(read(recipe));
});
