// Fills in the generated parts of the pages in docs/, after a build. With --check, it only names the stale pages.
// A part runs from `<!-- generated: NAME ARGUMENTS -->` to `<!-- end -->`, and `parts` has a function for each name.
import { readdirSync, writeFileSync } from 'node:fs';
import { parse } from 'yaml';
import '../../dist/rules/index.js';
import { serviceSettings } from '../../dist/settings/service.js';
import { tables } from '../../dist/store/table.js';
import { formatMarkdown } from '../format.js';
import { commentsOnCalls, declarationOf, membersOf, read, ROOT } from './comments.js';
import { contract } from './contract.js';
import { code, table } from './markdown.js';

const commandFiles = readdirSync(new URL('dist/cli/commands', ROOT)).filter((name) => name.endsWith('.js'));
const commands = await Promise.all(commandFiles.sort().map((name) => import(`../../dist/cli/commands/${name}`)));

const codes = (names) => names.map(code).join(', ');
const sentence = (text) => text.replace(/^./, (letter) => letter.toUpperCase()).replace(/\.?$/, '.');

/** What `--help` says of a command, and of those under it. */
function describeCommand(command, parent) {
  const [help, name] = [command.createHelp(), `${parent} ${command.name()}`];
  // `send` has one for each type, which commands.md describes.
  const children = command.name() === 'send' ? [] : command.commands;
  const isUsual = ({ long }) => long === '--shop' || long === '--json';
  const rows = [
    ...command.registeredArguments.map((it) => [code(it.name()), help.argumentDescription(it)]),
    ...command.options.filter((it) => !isUsual(it)).map((it) => [code(it.flags), help.optionDescription(it)]),
  ];
  const usual = command.options.filter(isUsual).map(({ long }) => long);
  return [
    `${'#'.repeat(name.split(' ').length + 1)} ${name}`,
    sentence(command.description()).replace(/</g, '\\<') + (usual.length > 0 ? ` Takes ${codes(usual)}.` : ''),
    rows.length > 0 ? table(['Argument', 'Meaning'], rows) : '',
    ...children.map((child) => describeCommand(child, name)),
  ].join('\n\n');
}

const parts = {
  contract: (name) => contract[name],

  /** A whole file, or one declaration in it. */
  code: (path, name) => `\`\`\`ts\n${(name ? declarationOf(path, name).getText() : read(path)).trim()}\n\`\`\``,

  /** The members of a declaration, with their comments. */
  members: (path, name, heading) =>
    table(
      [heading, 'Meaning'],
      [...membersOf(path, name)].map(([member, comment]) => [code(member), comment]),
    ),

  settings() {
    const declared = [
      ['redis', 'redisSettings'],
      ['tls', 'tlsSettings'],
      ['service', 'archiveSettings'],
      ['service', 'serviceSettings'],
    ];
    const comments = new Map(declared.flatMap(([file, name]) => [...membersOf(`src/settings/${file}.ts`, name)]));
    const rows = Object.keys(serviceSettings)
      .sort()
      .map((name) => {
        if (!comments.get(name)) throw new Error(`The setting ${name} needs a doc comment`);
        const fallback = String(serviceSettings[name].parse(undefined) ?? '');
        return [code(name), fallback && code(fallback), comments.get(name)];
      });
    return table(['Variable', 'Default', 'Meaning'], rows);
  },

  async problems() {
    const { problemStatus } = await import('../../dist/server/http/problem.js');
    const causes = [...membersOf('src/server/http/problem.ts', 'problemStatus')];
    return table(
      ['Status', '`code`', 'Cause'],
      causes.map(([name, cause]) => [problemStatus[name], code(name), cause]),
    );
  },

  help: () => commands.flatMap((it) => (it.default ? describeCommand(it.default, 'stockade') : [])).join('\n\n'),

  alerts() {
    const { rules } = parse(read('docs/alerts.yml')).groups[0];
    const rows = rules.map(({ alert, expr, for: time }) => [code(alert), code(expr), time ?? '']);
    return table(['Alert', 'Fires when', 'For'], rows);
  },

  tables() {
    const commentOn = commentsOnCalls('src/tables');
    const rows = tables.map(({ name, keyOf, row, indexes }) => {
      const fields = Object.keys(row.shape);
      const key = keyOf(Object.fromEntries(fields.map((field) => [field, field]))).split('\t');
      const value = fields.filter((field) => !key.includes(field));
      return [code(name), codes(key), codes(value), codes(Object.keys(indexes)), commentOn('table', name)];
    });
    return table(['Table', 'Key', 'Value', 'Indexes', 'Notes'], rows.sort());
  },
};

for (const name of readdirSync(new URL('docs', ROOT)).filter((name) => name.endsWith('.md'))) {
  const page = read(`docs/${name}`);
  let filled = page;
  for (const [whole, start, call] of page.matchAll(/^(<!-- generated: (.*?) -->).*?<!-- end -->/gms)) {
    const [part, ...args] = call.split(' ');
    const text = await parts[part](...args);
    filled = filled.replace(whole, () => `${start}\n\n${text}\n\n<!-- end -->`);
  }
  if (filled === page || (filled = await formatMarkdown(filled)) === page) continue;
  if (process.argv.includes('--check')) console.log(`docs/${name} is out of date`);
  else writeFileSync(new URL(`docs/${name}`, ROOT), filled);
}
