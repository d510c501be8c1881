// Runs one round, as the leader of a process group that holds its servers and workers.
import { rmSync } from 'node:fs';
import { Round } from './round.js';

const plan = JSON.parse(process.argv[2]);

// The parent ends the group and removes its files. This is for when the parent was killed outright.
process.once('disconnect', () => {
  try {
    rmSync(plan.dir, { recursive: true, force: true, maxRetries: 5 });
  } finally {
    process.kill(-process.pid, 'SIGKILL');
  }
});

process.send({ report: await new Round(plan, (note) => process.send({ note })).run() });
