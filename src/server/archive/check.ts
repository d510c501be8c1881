import type { ArchiveDatabase } from '../../archive/database.js';
import { messageOf } from '../../contract/errors.js';
import { keysOf } from '../../contract/names.js';
import type { Session } from '../../redis/session.js';
import { SettingsError } from '../../settings/environment.js';
import type { Settings } from '../../settings/service.js';
import { readArchiveState } from '../../store/archive/state.js';

/** Only `startApp` sets it, and so PostgreSQL's driver is loaded only where it is needed. */
export const databaseIn = ({ redis }: Pick<Settings, 'redis'>) => redis.archive as ArchiveDatabase | undefined;

/** Refuses a shop whose archive this service lacks. Each later read of the archive checks that it fits, too. */
export async function checkArchive({ redis, shop }: Session, settings: Settings): Promise<void> {
  const [state, database] = [await readArchiveState(redis, keysOf(shop)), databaseIn(settings)];
  const refusal = (why: string) => new SettingsError(`Cannot serve shop "${shop}"`, [why]);
  if (!state || database?.isAway) return;
  // A service that only takes requests can ask the workers.
  if (!database && settings.role !== 'api')
    throw refusal('Its archive is missing: some of its orders are in PostgreSQL, so set STOCKADE_ARCHIVE_URL');
  await database?.check(state).catch((error: unknown) => {
    if (!database.isAway) throw refusal(messageOf(error));
  });
}
