import { readFile } from 'node:fs/promises';
import { Controller, Get, Inject, NotFoundException, Param, Redirect, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { ApiKeys } from '../http/api-keys.js';
import { relativeLinks } from '../http/pages.js';

const SCRIPT = 'text/javascript; charset=utf-8';
const TYPES = new Map([
  ['console.js', SCRIPT],
  ['board.js', SCRIPT],
  ['console.css', 'text/css; charset=utf-8'],
  ['icon.svg', 'image/svg+xml'],
]);
/** The page itself knows which views there are. */
const VIEW = /^[a-z]*$/;

const read = (name: string) => readFile(new URL(`public/${name}`, import.meta.url), 'utf8');

/**
 * A named key cannot be checked while Redis is away. A page's own files hold nothing of any shop, so they are served all
 * the same, and the page then says what is wrong and recovers by itself.
 */
export async function refusalOfFile(keys: ApiKeys, request: FastifyRequest) {
  const refusal = await keys.refusal('viewer', request);
  return refusal?.code === 'unavailable' ? undefined : refusal;
}

/** The console's page and its files. */
@Controller()
export class PagesController {
  constructor(@Inject(ApiKeys) private readonly keys: ApiKeys) {}

  /** Relative, so that it holds under whatever path a proxy shows the service. */
  @Get()
  @Redirect('admin')
  home(): void {}

  @Get(['admin', 'admin/*'])
  async file(@Res({ passthrough: true }) reply: FastifyReply, @Param('*') name = '') {
    const refusal = await refusalOfFile(this.keys, reply.request);
    if (refusal) throw refusal;
    const type = VIEW.test(name) ? 'text/html; charset=utf-8' : TYPES.get(name);
    if (!type) throw new NotFoundException();
    const text = TYPES.has(name) ? await read(name) : relativeLinks(await read('index.html'), reply.request.url);
    reply.type(type);
    return text;
  }
}
