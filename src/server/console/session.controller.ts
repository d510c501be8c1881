import { Controller, Get, Inject, Req, UseGuards } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { commands, reasons } from '../../contract/commands.js';
import { events } from '../../contract/events.js';
import type { Settings } from '../../settings/service.js';
import { Shops } from '../core/shops.js';
import { SETTINGS } from '../core/tokens.js';
import { ViewerGuard } from '../http/api-keys.js';
import type { Session } from './answers.js';

const meanings = Object.fromEntries(Object.values(reasons).map(({ name, meaning }) => [name, meaning]));

@Controller('admin/api/shops')
@UseGuards(ViewerGuard)
export class SessionController {
  constructor(
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(Shops) private readonly shops: Shops,
  ) {}

  @Get()
  session(@Req() { caller }: FastifyRequest): Session {
    const { currency, decimals } = this.settings;
    const allowed = Object.values(commands).filter(({ scope }) => scope && caller.scopes.includes(scope));
    return {
      shops: this.shops.all.map(({ name }) => name).filter((shop) => caller.sees(shop)),
      caller: caller.name,
      isMain: caller.isMain,
      scopes: caller.scopes,
      commands: allowed.map(({ name }) => name),
      events: Object.keys(events),
      meanings,
      currency,
      decimals,
    };
  }
}
