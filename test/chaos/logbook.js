import { appendFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';

/** The rounds that a run has tried. Given a folder, it keeps them there, and starts with those that are there. */
export class Logbook {
  rounds = [];

  constructor(dir, plans) {
    if (!dir) return;
    this.dir = resolve(dir);
    this.file = join(this.dir, 'rounds.jsonl');
    mkdirSync(this.dir, { recursive: true });
    const lines = existsSync(this.file) ? readFileSync(this.file, 'utf8').split('\n') : [];
    this.rounds = lines.filter(Boolean).map((line) => JSON.parse(line));
    if (!this.rounds.every((round) => plans.some((plan) => isDeepStrictEqual(plan, round.plan)))) {
      throw new Error(`${this.file} is of a run with other options`);
    }
  }

  /** A round that ended with an error is still to do. */
  hasFinished(plan) {
    return this.rounds.some((round) => !round.error && isDeepStrictEqual(round.plan, plan));
  }

  add(round) {
    this.rounds.push(round);
    if (this.file) appendFileSync(this.file, `${JSON.stringify(round)}\n`);
  }

  /** Where this try at a round is to leave its evidence, if it fails. */
  folderFor({ topology, number }) {
    const name = `${topology}-${number}-${Date.now()}`;
    return this.dir ? join(this.dir, name) : join(tmpdir(), `stockade-evidence-${name}`);
  }
}
