import { cp, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** Bugs that the harness must catch. Each patch is a folder of dist/, what to find in it once, and its replacement. */
export const plants = {
  /** No strategy checks that a commit's reads still hold. Effects and events then disagree with the results. */
  'no-commit-check': {
    revealedBy: 'freeze-worker',
    patches: [
      ['engine', /\(head or ''\) ~= \w+/g, 'false'],
      ['engine', /redis\.watch\(keys\.head\)/g, 'redis.ping()'],
      ['engine', /\(storedHead \?\? ''\) !== \w+/g, 'false'],
    ],
  },
  /** A worker keeps its cache after another's commit. Effects and events then disagree with the results. */
  'stale-cache': {
    revealedBy: 'freeze-worker',
    patches: [['store', /this\.head \?\?= head \?\? ''/g, "if (isAlone) this.head = head ?? ''"]],
  },
  /** A worker keeps its cache after a commit that may be lost. Results are lost, and effects have no events. */
  'cache-outlives-outage': {
    revealedBy: 'cut-before-commit',
    patches: [
      [
        'engine',
        /this\.link\.drop\(\);\s*this\.dropDraft\(\);/g,
        `this.link.drop();
        if (this.draft) [this.draft.head, this.draft.commits.confirmed] = [undefined, this.draft.commits.collected];`,
      ],
    ],
  },
  /** Workers report a commit without waiting for replicas. A failover then loses or changes results. */
  'no-replica-wait': {
    revealedBy: 'failover-losing-writes',
    patches: [['redis', /\bafterWrite\(\)\s*\{/g, 'afterWrite(planted) { return Promise.resolve();']],
  },
  /** One replica's acknowledgement is enough. A failover to the other loses results, or stops a shop. */
  'one-replica-awaited': {
    revealedBy: 'failover-to-laggard',
    patches: [['redis', /behind\.length === 0/g, 'true']],
  },
  /** A prune keeps no trace of accepted ids, which are then decided again. */
  'pruned-ids-forgotten': {
    revealedBy: 'prune',
    patches: [['operations', /prunedIds\.add\(draft, id\)/g, 'void id']],
  },
  /** An order's events get their jobs all at once, and are handled out of order. */
  'handler-keeps-no-order': {
    revealedBy: 'kill-worker',
    needsHandlers: true,
    patches: [['server', /lanes\.push\(`order \$\{id\}`\)/g, 'void id']],
  },
  /** A follower that takes over starts after the last event read, so some are never handled. */
  'handler-forgets-owed': {
    revealedBy: 'kill-worker',
    needsHandlers: true,
    patches: [['server', /!this\.wasOwed\(number\)/g, 'true']],
  },
  /** Rows leave Redis before PostgreSQL has committed them, so a kill leaves the archive older than its shop. */
  'leaves-before-archived': {
    revealedBy: 'kill-postgres',
    patches: [
      [
        'archive',
        /await (this\.database\.addMove\(before, tag, .*\));/g,
        '($1.catch(() => undefined), { number: before.number + 1, isNew: true });',
      ],
    ],
  },
  /** Services do not remember the commits that they have seen, and go on deciding after a loss. */
  'no-loss-check': {
    revealedBy: 'come-back-older',
    patches: [['engine', /\bsaw\((\w+)\)\s*\{/g, 'saw($1, planted) { return;']],
  },
  /** A timer is not deleted when it first fires, and makes two events. */
  'timer-fires-twice': {
    revealedBy: 'kill-worker',
    needsAuctions: true,
    patches: [
      [
        'rules',
        /timers\(draft\)\.delete\(timer\.plugin, timer\.key\);/g,
        `if (timer.command.id.endsWith('again')) timers(draft).delete(timer.plugin, (timer.key));
        else timers(draft).set({ ...timer, atMs: draft.nowMs + 1, command: { ...timer.command, id: timer.command.id + 'again' } });`,
      ],
    ],
  },
};

/** Copies the build into `dir`, plants a bug in the copy, and returns the copy's path. */
export async function plantBug(name, root, dir) {
  const dist = join(dir, 'dist');
  await cp(join(root, 'dist'), dist, { recursive: true });
  for (const shared of ['package.json', 'node_modules']) await symlink(join(root, shared), join(dir, shared));
  for (const [folder, pattern, replacement] of plants[name].patches) {
    let found = 0;
    for (const file of await readdir(join(dist, folder), { recursive: true })) {
      if (!/\.(js|lua)$/.test(file)) continue;
      const path = join(dist, folder, file);
      const text = await readFile(path, 'utf8');
      found += text.match(pattern)?.length ?? 0;
      await writeFile(path, text.replace(pattern, replacement));
    }
    if (found !== 1) throw new Error(`Cannot plant ${name}: dist/${folder} has ${pattern} ${found} times, not once`);
  }
  return dist;
}
