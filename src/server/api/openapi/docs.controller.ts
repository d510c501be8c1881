import swagger, { type StaticDocumentSpec } from '@fastify/swagger';
import swaggerUi from '@fastify/swagger-ui';
import { Controller, Get, Inject, type OnModuleInit } from '@nestjs/common';
import type { Settings } from '../../../settings/service.js';
import { SETTINGS } from '../../core/tokens.js';
import { HttpServer } from '../../http/fastify.js';
import { editingPages, pageHeaders, relativeLinks } from '../../http/pages.js';
import { openApiDocument } from './document.js';
import { retryingExamples } from './examples.js';

/** Swagger UI's top bar holds only its own logo. */
const theme = { title: 'Stockade API', css: [{ filename: 'theme.css', content: '.swagger-ui .topbar{display:none}' }] };

/** The OpenAPI document and the page that browses it. Both are open, so neither names this service's shops. */
@Controller()
export class DocsController implements OnModuleInit {
  private readonly api: object;

  constructor(
    @Inject(HttpServer) private readonly http: HttpServer,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {
    this.api = openApiDocument(settings.plugins.map(({ manifest }) => manifest));
  }

  @Get('openapi.json')
  document() {
    return { ...this.api, servers: [{ url: this.settings.basePath || '.' }] };
  }

  onModuleInit(): void {
    // The page reads its copy from /docs/json.
    const document = { ...this.api, servers: [{ url: this.settings.basePath || '..' }] };
    this.http.fastify.register(async (scope) => {
      scope.addHook('onSend', editingPages(relativeLinks));
      await scope.register(swagger, { mode: 'static', specification: { document } as unknown as StaticDocumentSpec });
      await scope.register(swaggerUi, {
        routePrefix: '/docs',
        staticCSP: pageHeaders({ inlineStyles: true })['content-security-policy'],
        uiConfig: { defaultModelsExpandDepth: 0, deepLinking: true, ...(retryingExamples as object) },
        theme,
      });
    });
  }
}
