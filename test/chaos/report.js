import { commandTypes } from '../../dist/contract/commands.js';

const WAYS_IN = ['client', 'http', 'job'];

const add = (totals, name, count) => (totals[name] = (totals[name] ?? 0) + count);

function total(rounds) {
  const totals = { rounds: rounds.length, commands: 0, faults: 0, violations: 0, counts: {}, faultsByKind: {} };
  for (const { counts = {}, faults, violations } of rounds) {
    for (const [name, count] of Object.entries(counts)) add(totals.counts, name, count);
    for (const kind of faults) add(totals.faultsByKind, kind, 1);
    totals.commands += (counts.accepted ?? 0) + (counts.rejected ?? 0);
    totals.faults += faults.length;
    for (const { count } of Object.values(violations)) totals.violations += count;
  }
  return totals;
}

/** `commands` counts each id that was decided once, however often it was sent. */
export function summarise(tried, { topologies, seed, plant, planned, seconds }) {
  const rounds = tried.filter(({ error }) => !error);
  const where = ({ plan, evidence }) => ({ topology: plan.topology, round: plan.number, evidence });
  const covered = new Set(rounds.flatMap((round) => round.covered ?? []));
  return {
    seed,
    plant,
    planned,
    seconds,
    ...total(rounds),
    topologies: Object.fromEntries(
      topologies.map((name) => [name, total(rounds.filter((r) => r.plan.topology === name))]),
    ),
    neverAccepted: WAYS_IN.flatMap((way) => commandTypes.map((type) => `${way} ${type}`)).filter(
      (it) => !covered.has(it),
    ),
    findings: rounds.flatMap((round) =>
      Object.entries(round.violations).map(([kind, found]) => ({ ...where(round), kind, ...found })),
    ),
    errors: tried.filter(({ error }) => error).map((round) => ({ ...where(round), error: round.error })),
  };
}

export const progress = ({ rounds, planned, commands, faults }) =>
  `${rounds} of ${planned} rounds, ${commands.toLocaleString('en')} commands and ${faults} faults so far`;

export function print(summary) {
  const columns = Object.entries({ ...summary.topologies, all: summary });
  const row = (valueOf) => Object.fromEntries(columns.map(([name, totals]) => [name, valueOf(totals) ?? 0]));
  const rows = (name, parts) => [
    [name, row((totals) => totals[name])],
    ...Object.keys(summary[parts]).map((part) => [`  ${part}`, row((totals) => totals[parts][part])]),
  ];
  const table = [
    ...rows('commands', 'counts'),
    ...rows('faults', 'faultsByKind'),
    ['violations', row((totals) => totals.violations)],
  ];
  const line = (label, cells) =>
    label.padEnd(26) + cells.map((cell) => cell.toLocaleString('en').padStart(12)).join('');
  console.log(line('', Object.keys(table[0][1])));
  for (const [label, cells] of table) console.log(line(label, Object.values(cells)));

  const { neverAccepted } = summary;
  console.log(
    neverAccepted.length > 0
      ? `\nNever accepted: ${neverAccepted.join(', ')}`
      : '\nEvery type of command was accepted by every way in.',
  );

  const tell = ({ topology, round, evidence }, what, lines) =>
    console.log(
      [`\n${what} in round ${round} on ${topology}`, ...lines, ...(evidence ? [`See ${evidence}`] : [])].join('\n  '),
    );
  for (const found of summary.findings) tell(found, `${found.kind}: ${found.count}`, found.examples);
  for (const found of summary.errors) tell(found, 'An error', [found.error]);
  const verdict = summary.violations > 0 ? 'FAILED' : summary.rounds < summary.planned ? 'Unfinished' : 'Passed';
  const planted = summary.plant ? `, with ${summary.plant} planted` : '';
  console.log(
    `\n${verdict}: seed ${summary.seed}, ${summary.rounds} of ${summary.planned} round(s), ${summary.seconds} s${planted}`,
  );
}
