import { commandTypes } from '../../dist/contract/commands.js';
import { times } from '../commands.js';
import { waysIn } from '../drivers/ways-in.js';
import { assertAccepted, medianMs, medianOf, sendAll } from '../load.js';
import { storyOf } from '../mix.js';

const CALLS = 9;
const BURSTS = 3;

/** So many commands of a type, once all that they depend on is done. */
async function prepare({ setUp }, type, count) {
  const stories = times(count, () => storyOf(type));
  while (stories[0].length > 1) await setUp(stories.map((story) => story.shift()));
  return stories.flat();
}

async function byType(measure) {
  const figures = {};
  for (const type of commandTypes) figures[type] = await measure(type);
  return figures;
}

/** The median time of each type of command when it is sent alone, by each way in. */
export async function eachCommandAlone(contender, route) {
  const figures = {};
  for (const via of ['client', 'http', 'jobs']) {
    const { senders, close } = await waysIn[via](route);
    figures[via] = await byType(async (type) => {
      const commands = await prepare(contender, type, CALLS);
      return medianMs(CALLS, async (i) => assertAccepted(await senders[0](commands[i])));
    });
    await close();
  }
  return figures;
}

/** The rate of each type of command when the client is given a burst of them at once. */
export const eachCommandInBursts = (contender, burst) =>
  byType((type) =>
    medianOf(BURSTS, async () => {
      const commands = await prepare(contender, type, burst);
      return sendAll(contender.send, burst, (i) => commands[i]);
    }),
  );
