import { run, say, succeeds } from './run.js';

const has = (program) => succeeds('/bin/sh', '-c', 'command -v "$0"', program);

/** Installs a server with apt or Homebrew. A failure is only reported: the caller looks for the program again. */
export function installServer(what, { apt, brew }) {
  try {
    if (has('apt-get')) installWithApt(what, apt);
    else if (has('brew')) installWithHomebrew(what, brew);
  } catch (error) {
    say(error.message);
  }
}

function installWithApt(what, name) {
  const sudo = process.getuid() === 0 ? [] : ['sudo'];
  say(`No ${what} server is installed. Getting one with "${[...sudo, 'apt-get install', name].join(' ')}"`);
  const hadService = succeeds('systemctl', 'cat', name);
  try {
    run(...sudo, 'apt-get', 'update', '-qq');
  } catch (error) {
    // One unreachable source fails the update, and the package may well come from another.
    say(error.message);
  }
  run(...sudo, 'apt-get', 'install', '-y', '-qq', '--no-install-recommends', name);
  if (!hadService && succeeds('systemctl', 'is-active', name)) {
    say('Turning off the system service that the package started: Stockade runs a server of its own');
    run(...sudo, 'systemctl', 'disable', '--now', name);
  }
}

function installWithHomebrew(what, name) {
  say(`No ${what} server is installed. Getting one with "brew install ${name}"`);
  run('brew', 'install', name);
}
