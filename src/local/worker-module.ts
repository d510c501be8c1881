import type { DynamicModule, FactoryProvider } from '@nestjs/common';
import type { StrategyName } from '../contract/names.js';
import type { Plugin } from '../plugin/types.js';

// `stockade/worker`. Only types come from NestJS, so this module runs on the application's own copy of it.

export interface StockadeWorkerOptions {
  /** Files, folders or packages, as seen from the working directory, or plug-ins themselves. Default: `STOCKADE_PLUGINS`. */
  plugins?: readonly (string | URL | Plugin)[] | undefined;
  /** Default: `worker`. The others need `PORT` in `settings`. */
  role?: 'all' | 'worker' | 'api' | undefined;
  /** As `STOCKADE_SHOPS`. */
  shops?: readonly string[] | undefined;
  /** As `STOCKADE_STRATEGY`. */
  strategy?: StrategyName | undefined;
  /**
   * Any other setting, by the name of its variable. `HOST` and `PORT` are read only from here. With a `PORT` it serves
   * health checks and metrics there, and without one it opens no port.
   */
  settings?: Record<string, string | number | undefined> | undefined;
}

export type StockadeWorkerAsyncOptions = Pick<DynamicModule, 'imports'> &
  Pick<FactoryProvider<StockadeWorkerOptions>, 'useFactory' | 'inject'>;

/** By way of the package's root, so that the CommonJS build of this file runs the same service. */
const SERVICE = new URL('../../dist/cli/embedded.js', import.meta.url).href;

const OPTIONS = Symbol('StockadeWorkerOptions');

class StockadeWorker {
  #service: { close(): Promise<void> } | undefined;
  readonly #options: StockadeWorkerOptions;

  constructor(options: StockadeWorkerOptions) {
    this.#options = options;
  }

  async onModuleInit(): Promise<void> {
    const { startEmbedded } = (await import(SERVICE)) as {
      startEmbedded: (options: StockadeWorkerOptions) => Promise<{ close(): Promise<void> }>;
    };
    this.#service = await startEmbedded(this.#options);
  }

  /** The last hook, since the application's own requests may be waiting for this worker until then. */
  async onApplicationShutdown(): Promise<void> {
    const service = this.#service;
    this.#service = undefined;
    await service?.close();
  }
}

/** Runs Stockade's service within the application's process, from its start to its shutdown. */
export class StockadeWorkerModule {
  static forRoot(options: StockadeWorkerOptions = {}): DynamicModule {
    return StockadeWorkerModule.forRootAsync({ useFactory: () => options });
  }

  static forRootAsync({ imports = [], inject = [], useFactory }: StockadeWorkerAsyncOptions): DynamicModule {
    return {
      module: StockadeWorkerModule,
      // Nest starts such a module before the others and stops it after them, so their hooks can send commands.
      global: true,
      imports,
      providers: [
        { provide: OPTIONS, inject, useFactory },
        {
          provide: StockadeWorker,
          inject: [OPTIONS],
          useFactory: (options: StockadeWorkerOptions) => new StockadeWorker(options),
        },
      ],
    };
  }
}
