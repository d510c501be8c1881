// Bundles the console's page beside its HTML in dist/. Run alone, it is the quick way to see a change to the page.
import { readFileSync, writeFileSync } from 'node:fs';
import { buildSync } from 'esbuild';

const PAGE = 'src/server/console/page';
const PUBLIC = 'dist/server/console/public';

const { metafile } = buildSync({
  entryPoints: { console: `${PAGE}/main.tsx`, board: `${PAGE}/board.ts` },
  outdir: PUBLIC,
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  metafile: true,
  logLevel: 'warning',
});

const libraries = new Set(Object.keys(metafile.inputs).flatMap((file) => file.match(/.*node_modules\/[^/]+/) ?? []));
const notices = [...libraries].map((folder) => `${folder.split('/').at(-1)}\n\n${readFileSync(`${folder}/LICENSE`)}`);
writeFileSync(`${PUBLIC}/licenses.txt`, notices.join('\n\n'));
