import { Command } from 'commander';

export default new Command('keys');
