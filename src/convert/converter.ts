import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { type Keys, keysOf } from '../contract/names.js';
import { Engine } from '../engine/engine.js';
import { takeLease } from '../engine/leases.js';
import type { LossWatch } from '../engine/loss-watch.js';
import { Link } from '../redis/link.js';
import type { Session } from '../redis/session.js';
import type { RedisTarget } from '../redis/target.js';
import type { Draft } from '../store/draft.js';
import { conversionProblem, raiseFormat } from '../store/format.js';
import { CacheBudget } from '../store/generations.js';
import { parseHead } from '../store/head.js';
import { readRow } from '../store/read.js';
import { type Step, StepFailure } from '../store/step.js';
import { type Write, writeToKey, wrongType } from '../store/workspace.js';
import { type Page, SIZE, type Source } from './sources.js';
import { DEADLINES, NEEDLESS, type Stage, stages } from './stages.js';
import { type Change, failureOf, notes, unlink } from './values.js';

/*
 * Converts a shop of format 1 or 2. Each commit writes the rows for a page of old entries, deletes those entries and
 * notes how far it has come, so a kill loses nothing and Redis never holds a shop twice.
 */

const PROGRESS = 'progress';
const CACHE_MB = 16;
const PAUSE_MS = 200;

/** What is damaged is kept, in its old layout, under its old name after this. */
const ASIDE = 'unconverted:';

interface Progress {
  /** Changes with each commit. Old entries are read outside the commit, and hold if this is still the same. */
  token: string;
  /** The place among the stages, or -1 before the first. */
  stage: number;
  position: string;
  /** How many of the stage's entries are done. */
  done: number;
}

/** Before the first commit, the token is the shop's count of commits. So a late converter cannot start over. */
const unbegun = (commits: number): Progress => ({ token: String(commits), stage: -1, position: '', done: 0 });
const progressIn = (note: { text: string } | undefined) => note && (JSON.parse(note.text) as Progress);

function describe({ stage, done }: Progress, size: number): string {
  const name = stages[stage]?.source.keyName.replace(':', '') ?? 'the end';
  const share = size > 0 ? `, ${Math.min(Math.floor((100 * done) / size), 100)}%` : '';
  return `stage ${stage + 1} of ${stages.length + 1} (${name}${share})`;
}

function setAside(draft: Draft, keyName: string): void {
  const { prefix } = draft.keys;
  draft.write({ command: 'RENAME', keys: [prefix + keyName], args: [prefix + ASIDE + keyName] });
}

const isOneKey = ({ keyName }: Source) => !keyName.endsWith(':');

/** Another worker has committed, or may. */
class Overtaken extends Error {}

export interface ConverterEvents {
  /** After each commit, and while another worker converts. */
  progress: [progress: string];
  /** Some entries of an old key cannot be read. They are in the key `keptIn` once its stage is over. */
  damage: [damage: { keptIn: string; entries: number; cause: string }];
  /** Redis is away, and the conversion will go on. */
  outage: [error: Error];
}

export interface ConverterOptions {
  /** Runs on each new connection, before the format is raised. */
  prepare?: (session: Session) => Promise<void>;
  lossWatch?: LossWatch | undefined;
}

export class Converter extends EventEmitter<ConverterEvents> {
  private readonly keys: Keys;
  private readonly link: Link;
  private readonly engine: Engine;
  private readonly token = randomUUID();
  private progress = unbegun(0);

  constructor(target: RedisTarget, shop: string, { prepare, lossWatch }: ConverterOptions = {}) {
    super();
    this.keys = keysOf(shop);
    const raise = async (session: Session) => {
      await prepare?.(session);
      await Promise.all([raiseFormat(session.redis, this.keys), lossWatch?.check(session)]);
    };
    this.link = new Link(target, shop, raise);
    const options = { converts: true, budget: new CacheBudget(CACHE_MB), lossWatch };
    this.engine = new Engine(new Link(target, shop, raise), 'script', options);
    this.engine.on('outage', (error) => this.emit('outage', error));
  }

  /** Resolves once the shop is converted, by whomever. After an error it may be run again. */
  async run(): Promise<void> {
    const { keys, link } = this;
    for (;;) {
      const { redis } = await link.session();
      const [format, converting, head] = await redis.mget(keys.format, keys.converting, keys.head);
      if (!conversionProblem(format, converting)) return;
      // Redis was restored under this connection.
      if (!converting) await raiseFormat(redis, keys);
      else this.emit('progress', converting);
      this.progress = progressIn(await readRow(redis, keys, notes, PROGRESS)) ?? unbegun(parseHead(head).commits);
      try {
        await this.convert(redis);
      } catch (error) {
        if (!(error instanceof Overtaken)) {
          // The primary may have moved.
          link.drop();
          throw error;
        }
        await sleep(PAUSE_MS);
      }
    }
  }

  close(): void {
    this.engine.close();
    this.link.close();
  }

  private async convert(redis: Redis): Promise<void> {
    // Once the head has changed, no worker of an earlier version can commit. Only then is old data read.
    await this.holdLease(redis);
    if (this.progress.stage < 0) await this.begin(redis);
    for (let stage; (stage = stages[this.progress.stage]);) await this.convertStage(redis, stage);
    await this.commit(undefined, (draft) => {
      draft.write({ command: 'UNLINK', keys: [notes.key(this.keys), this.keys.converting], args: [] });
    });
  }

  private async begin(redis: Redis): Promise<void> {
    const sources = stages.map(({ source }) => source).filter(isOneKey);
    const types = await Promise.all(sources.map(({ keyName }) => redis.type(this.keys.prefix + keyName)));
    const unfit = sources.filter(({ type }, i) => types[i] !== type && types[i] !== 'none');
    await this.commit({ stage: 0, position: '', done: 0 }, (draft) => {
      for (const keyName of NEEDLESS) unlink(draft, keyName);
      for (const { keyName } of unfit) setAside(draft, keyName);
    });
    for (const { keyName } of unfit) this.report(keyName, [wrongType(keyName)]);
  }

  private async convertStage(redis: Redis, stage: Stage): Promise<void> {
    const { source } = stage;
    const { keyName, remove } = source;
    const key = this.keys.prefix + keyName;
    const count = async () => (isOneKey(source) && source !== DEADLINES ? redis[SIZE[source.type]](key) : 0);
    const size = (await count()) + (remove ? this.progress.done : 0);
    for await (const page of source.pages(redis, key, this.progress.position)) {
      await this.holdLease(redis);
      if (page.entries.length > 0) await this.convertPage(stage, page, size);
    }
    const isLeft = remove && (await count()) > 0;
    await this.commit({ stage: this.progress.stage + 1, position: '', done: 0 }, (draft) => {
      if (remove) (isLeft ? setAside : unlink)(draft, keyName);
    });
  }

  private async convertPage({ source, convert }: Stage, { entries, position }: Page, size: number): Promise<void> {
    const { keyName, remove } = source;
    const changes = entries.map(([name, value]): Change => {
      try {
        return convert(name, value);
      } catch (error) {
        return () => {
          throw error;
        };
      }
    });
    const { progress } = this;
    const { prefix } = this.keys;
    const next = { ...progress, position: position ?? progress.position, done: progress.done + entries.length };
    const decide = (draft: Draft) => {
      const errors = changes.map((change) => failureOf(change, draft));
      const writes: Write[] = [];
      // A damaged entry stays where it is. One of a public key is copied, since a rule may write over it.
      const converted = entries.filter((_, i) => !errors[i]).map(([name]) => name);
      if (remove) writeToKey(writes, remove, prefix + keyName, converted);
      else writeToKey(writes, 'HSET', prefix + ASIDE + keyName, entries.filter((_, i) => errors[i]).flat());
      for (const write of writes) draft.write(write);
      return errors.filter((error) => error !== undefined);
    };
    const errors = await this.commit(next, decide, size);
    if (errors.length > 0) this.report(keyName, errors);
  }

  /** Two workers at once would be safe, but each would spoil the other's commits. */
  private async holdLease(redis: Redis): Promise<void> {
    if (!(await takeLease(redis, `${this.keys.prefix}converter`, this.token))) throw new Overtaken();
  }

  /** Commits some changes and the progress that they make, unless the progress is no longer what was read. */
  private async commit<T>(next: Omit<Progress, 'token'> | undefined, decide: (draft: Draft) => T, size = 0) {
    const progress = next && { ...next, token: randomUUID() };
    const text = progress && describe(progress, size);
    const step: Step<{ value: T } | undefined> = {
      decide: (draft) => {
        const { token } = progressIn(notes(draft).get(PROGRESS)) ?? unbegun(draft.commitCount);
        if (draft.missed || token !== this.progress.token) return undefined;
        if (progress) notes(draft).set({ name: PROGRESS, text: JSON.stringify(progress) });
        if (text) draft.write({ command: 'SET', keys: [this.keys.converting], args: [text] });
        return { value: decide(draft) };
      },
    };
    const [outcome] = await this.engine.run([step]);
    if (outcome instanceof StepFailure) throw outcome.error;
    if (!outcome) throw new Overtaken();
    if (progress) this.progress = progress;
    if (text) this.emit('progress', text);
    return outcome.value;
  }

  private report(keyName: string, errors: Error[]): void {
    this.emit('damage', {
      keptIn: this.keys.prefix + ASIDE + keyName,
      entries: errors.length,
      cause: errors[0]!.message,
    });
  }
}
