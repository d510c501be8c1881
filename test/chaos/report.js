const add = (totals, name, count) => (totals[name] = (totals[name] ?? 0) + count);

function total(rounds) {
  const totals = { rounds: rounds.length, commands: 0, faults: 0, violations: 0, counts: {}, faultsByKind: {} };
  for (const { counts, faults, violations } of rounds) {
    for (const [name, count] of Object.entries(counts)) add(totals.counts, name, count);
    for (const kind of faults) add(totals.faultsByKind, kind, 1);
    totals.commands += (counts.accepted ?? 0) + (counts.rejected ?? 0);
    totals.faults += faults.length;
    for (const { count } of Object.values(violations)) totals.violations += count;
  }
  return totals;
}

/** `commands` counts each id that was decided once, however often it was sent. */
export function summarise(rounds, { topologies, seed, plant, seconds }) {
  return {
    seed,
    plant,
    seconds,
    ...total(rounds),
    topologies: Object.fromEntries(topologies.map((name) => [name, total(rounds.filter((r) => r.topology === name))])),
    findings: rounds.flatMap(({ topology, number, violations }) =>
      Object.entries(violations).map(([kind, found]) => ({ topology, round: number, kind, ...found })),
    ),
  };
}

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

  for (const { topology, round, kind, count, examples } of summary.findings) {
    console.log(`\n${kind}: ${count} in round ${round} on ${topology}\n  ${examples.join('\n  ')}`);
  }
  const verdict = summary.violations > 0 ? 'FAILED' : 'Passed';
  const planted = summary.plant ? `, with ${summary.plant} planted` : '';
  console.log(`\n${verdict}: seed ${summary.seed}, ${summary.rounds} round(s), ${summary.seconds} s${planted}`);
}
