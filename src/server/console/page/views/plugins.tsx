import type { View } from '../../../../contract/reads.js';
import type { Plugin } from '../../answers.js';
import { Act } from '../actions/actions.js';
import { pluginAction, type Schema } from '../actions/plugins.js';
import { Empty, Facts, Loaded, Page, Panel, ThingPage } from '../components/layout.js';
import { Choice, List, TextFilter } from '../components/list.js';
import { valueOf } from '../components/record.js';
import { type Column, Table } from '../components/table.js';
import { Link, Several, Text, Time } from '../components/values.js';
import { usePlace, useRead } from '../context.js';
import { inWords } from '../format.js';

/** A row with more fields than this shows the rest in one cell. */
const COLUMNS = 6;

const usePlugins = () => useRead([], (reader) => reader.get<Plugin[]>('plugins'), 10_000);

export function PluginsView() {
  return (
    <Page title="Plug-ins">
      <Loaded of={usePlugins()}>
        {(plugins) =>
          plugins.length === 0 ? (
            <Empty>
              This shop has none. A plug-in adds rules, commands and tables of your own:{' '}
              <code>stockade plugins new</code> starts one.
            </Empty>
          ) : (
            plugins.map((plugin) => <PluginPanel key={plugin.name} {...plugin} />)
          )
        }
      </Loaded>
    </Page>
  );
}

function PluginPanel({ name, version, commands, tables }: Plugin) {
  const links = Object.keys(tables).map((own) => <Link to="table" id={`${name}.${own}`} />);
  const rows = Object.entries(commands).map(([own, command]) => ({ type: `${name}.${own}`, ...command }));
  return (
    <Panel title={name} tools={<span class="faint">Version {version}</span>}>
      <Facts of={[['Tables', links.length > 0 ? <Several>{links}</Several> : 'None is readable']]} />
      {rows.length > 0 && (
        <Table
          rows={rows}
          keyOf={({ type }) => type}
          columns={[
            ['Command', ({ type, summary }) => [<code>{type}</code>, summary && <div class="about">{summary}</div>]],
            ['Scope', ({ scope }) => scope],
            ['Actions', (command) => <Act on={pluginAction(command.type, command)} />, 'buttons'],
          ]}
        />
      )}
    </Panel>
  );
}

export function TableView({ id }: { id: string }) {
  const { data, error } = usePlugins();
  const tables = data?.flatMap(({ name, tables: own }) => Object.entries(own).filter(([it]) => `${name}.${it}` === id));
  return (
    <ThingPage
      kind="Table"
      of={{ data: tables && (tables[0]?.[1] ?? null), error }}
      missing="No plug-in has a readable table of this name."
    >
      {(table) => <Rows id={id} table={table} />}
    </ThingPage>
  );
}

function Rows({ id, table: { row: schema, indexes, settledAt } }: { id: string; table: Plugin['tables'][string] }) {
  const { query } = usePlace();
  const index = query.index && Object.hasOwn(indexes, query.index) ? query.index : undefined;
  const groupedBy = index && indexes[index]!.group;
  const [key, group] = [index ? undefined : query.key, groupedBy ? query.group : undefined];
  const names = Object.keys((schema as Schema).properties ?? {});
  function cellOf(name: string, { row }: View<'rows'>) {
    const value = row[name];
    if (typeof value !== 'number') return valueOf(name, value, row);
    const date = new Date(name === settledAt || name.endsWith('AtMs') ? value : NaN);
    // Nothing says whether a number is money, or in what.
    return date.getTime() > 0 ? <Time at={date.toISOString()} /> : String(value);
  }
  const rest = names.slice(COLUMNS);
  const more: Column<View<'rows'>> = [
    'More',
    (it) => <Facts of={rest.map((name) => [inWords(name), cellOf(name, it)])} />,
    'wide',
  ];
  const tools = (
    <>
      {groupedBy && <TextFilter label={inWords(groupedBy)} name="group" list="rows" />}
      {!index && <TextFilter label="Key" name="key" list="rows" />}
      {Object.keys(indexes).length > 0 && (
        <Choice
          label="Index"
          name="index"
          list="rows"
          options={[['', 'By key'], ...Object.keys(indexes).map((name): [string, string] => [name, inWords(name)])]}
        />
      )}
    </>
  );
  return (
    <Panel title="Rows" tools={tools}>
      {groupedBy && !group ? (
        <Empty>Type the {inWords(groupedBy).toLowerCase()} whose rows you want.</Empty>
      ) : (
        <List<View<'rows'>>
          name="rows"
          filters={[key, index, group]}
          read={(reader) => (paging) => reader.list('rows', { table: id, key, index, group, ...paging })}
          keyOf={(it) => it.key}
          empty={key || group ? 'No row matches.' : 'It has no rows.'}
          columns={[
            ['Row', (it) => <Text>{it.key}</Text>],
            ...names.slice(0, COLUMNS).map((name): Column<View<'rows'>> => [inWords(name), (it) => cellOf(name, it)]),
            ...(rest.length > 0 ? [more] : []),
          ]}
        />
      )}
    </Panel>
  );
}
