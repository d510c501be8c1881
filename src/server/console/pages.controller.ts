import { readFile } from 'node:fs/promises';
import { Controller, Get, NotFoundException, Param, Redirect, Res, UseGuards } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { relativeLinks } from '../http/base-path.js';
import { ViewerGuard } from '../http/guards.js';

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

/** The console's page and its files. */
@Controller()
export class PagesController {
  /** Relative, so that it holds under whatever path a proxy shows the service. */
  @Get()
  @Redirect('admin')
  home(): void {}

  @Get(['admin', 'admin/*'])
  @UseGuards(ViewerGuard)
  async file(@Res({ passthrough: true }) reply: FastifyReply, @Param('*') name = '') {
    const type = VIEW.test(name) ? 'text/html; charset=utf-8' : TYPES.get(name);
    if (!type) throw new NotFoundException();
    const text = TYPES.has(name) ? await read(name) : relativeLinks(await read('index.html'), reply.request.url);
    reply.type(type);
    return text;
  }
}
