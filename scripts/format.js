import { readFileSync } from 'node:fs';
import { format } from 'oxfmt';

const options = JSON.parse(readFileSync(new URL('../.oxfmtrc.json', import.meta.url), 'utf8'));

/** A generated page as `npm run lint` wants it. */
export const formatMarkdown = async (text) => (await format('page.md', text, options)).code;
