import type { Command, CommandOrStep } from '../contract/commands.js';
import { noSuchCommand } from '../contract/plugins.js';
import type { Draft } from '../store/draft.js';
import type { EventLine } from '../tables/events.js';

/** Where a shop's plug-ins come into its rules. `rules/plugins` has the other side. */
export interface Hooks {
  /** Decides a command or a step, a plug-in's or built in, with the hooks before it and those on its events. */
  decide(draft: Draft, step: CommandOrStep): object;
  /** Does work that no command asked for, and then runs the hooks on its events. */
  upkeep<T>(draft: Draft, work: () => T): T;
  /** Told of each event as it is journalled. */
  hear(draft: Draft, line: EventLine): void;
  /** Told when a command is begun, and when its rejection is recorded. */
  begin(): void;
  rejected(draft: Draft): void;
  /** The users whom a command names, if its result has personal facts. An erasure may have no event to find them by. */
  ownersOf(command: Command, facts: object): string[] | undefined;
  /** Gives undefined if the work took too long and was stopped midway, which leaves the draft of no use. */
  inTime(work: () => boolean): boolean | undefined;
}

declare module '../store/draft.js' {
  interface Draft {
    /** Absent unless the shop has plug-ins. */
    hooks?: Hooks | undefined;
  }
}

/** The notice of an order that a plug-in's command, hook or timer has placed. */
export const ORDER_BY_PLUGIN = 'order by plug-in';

/** A plug-in's own mistake. It says nothing about the shop's data. */
export class PluginError extends Error {}

/** A plug-in's command is checked only when it is decided, since nobody else has its schema. */
export class InvalidStep extends Error {
  constructor(
    readonly step: object,
    message: string,
  ) {
    super(message);
  }
}

export const unknownType = (step: CommandOrStep) => new InvalidStep(step, noSuchCommand(step.type));
