import {
  type DynamicModule,
  type FactoryProvider,
  Inject,
  Module,
  type NestModule,
} from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { distinctModule } from '../nest/distinct-module.js';
import { checkKeys } from '../task/checks.js';
import { AdminControllers } from './admin-controllers.js';
import {
  ADMIN_CONFIG,
  type AdminConfig,
  checkGuards,
  checkingOptions,
  parseSettings,
  type SchedulerAdminAsyncOptions,
  type SchedulerAdminOptions,
} from './admin-options.js';
import { Dispatcher } from './dispatcher.js';

/** Serves the admin API and the dashboard. The app must import `DistributedScheduleModule` too. */
@Module({})
export class SchedulerAdminModule implements NestModule {
  constructor(
    @Inject(AdminControllers) private readonly controllers: AdminControllers,
    @Inject(ADMIN_CONFIG) private readonly config: AdminConfig,
    @Inject(HttpAdapterHost) private readonly host: HttpAdapterHost,
  ) {}

  /** The app does not boot unless the options have `guards`, `basicAuth` or `allowAnonymous`. */
  static forRoot(options: SchedulerAdminOptions): DynamicModule {
    const { guards, imports, ...settings } = options ?? {};
    return this.forRootAsync({ guards, imports, useFactory: () => settings });
  }

  /** As `forRoot`, with the settings from a factory. `guards` stay beside it. */
  static forRootAsync(options: SchedulerAdminAsyncOptions): DynamicModule {
    const guards = checkingOptions(() => {
      checkKeys(options, ['guards', 'imports', 'inject', 'useFactory'], "forRootAsync's options");
      if (typeof options.useFactory !== 'function') throw new Error('useFactory is required');
      return checkGuards(options.guards);
    });
    const config: FactoryProvider<AdminConfig> = {
      provide: ADMIN_CONFIG,
      inject: options.inject,
      async useFactory(...dependencies: unknown[]) {
        const settings = await options.useFactory(...(dependencies as never[]));
        return checkingOptions(() => parseSettings(settings, guards.length > 0));
      },
    };
    const controllers = new AdminControllers(guards);
    return {
      module: SchedulerAdminModule,
      imports: options.imports ?? [],
      controllers: [controllers.main, controllers.longNames],
      providers: [
        config,
        Dispatcher,
        { provide: AdminControllers, useValue: controllers },
        distinctModule(),
      ],
    };
  }

  /** Nest calls this once the HTTP platform is known, just before it reads the routes. */
  configure(): void {
    this.controllers.mount(this.config.path, this.host.httpAdapter.getType());
  }
}
