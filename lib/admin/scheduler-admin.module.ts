import {
  type CanActivate,
  type DynamicModule,
  type FactoryProvider,
  Inject,
  Module,
  type NestModule,
  type OnModuleInit,
} from '@nestjs/common';
import { HttpAdapterHost, ModuleRef } from '@nestjs/core';
import { distinctModule } from '../nest/common/distinct-module.js';
import { checkKeys } from '../support/validation.js';
import { AdminControllers } from './admin-controllers.js';
import {
  ADMIN_CONFIG,
  type AdminConfig,
  checkGuards,
  checkingOptions,
  parseAdminConfig,
  type SchedulerAdminAsyncOptions,
  type SchedulerAdminOptions,
} from './options/admin-options.js';
import { Dispatcher } from './dispatcher.js';

/** Serves the admin API and the dashboard. The app must import `DistributedScheduleModule` too. */
@Module({})
export class SchedulerAdminModule implements NestModule, OnModuleInit {
  constructor(
    @Inject(AdminControllers) private readonly controllers: AdminControllers,
    @Inject(ADMIN_CONFIG) private readonly config: AdminConfig,
    @Inject(HttpAdapterHost) private readonly host: HttpAdapterHost,
    @Inject(ModuleRef) private readonly moduleRef: ModuleRef,
  ) {}

  /** Configures the module. The app boots only with `guards`, `basicAuth` or `allowAnonymous`. */
  static forRoot(options: SchedulerAdminOptions): DynamicModule {
    const { guards, imports, ...settings } = options ?? {};
    return this.forRootAsync({ guards, imports, useFactory: () => settings });
  }

  /** Like `forRoot`, with the settings from a factory. Pass `guards` beside `useFactory`. */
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
        return checkingOptions(() => parseAdminConfig(settings, guards.length > 0));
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

  /** Stops the boot if a guard class has no `canActivate`. Nest 10 would leave the routes open. */
  async onModuleInit(): Promise<void> {
    const canActivate = (guard: Partial<CanActivate>): boolean =>
      typeof guard.canActivate === 'function';
    for (const [index, guard] of this.controllers.guards.entries()) {
      if (typeof guard !== 'function' || canActivate(guard.prototype as object)) continue;
      // `canActivate` may be a property, which only an instance has.
      if (await this.moduleRef.resolve(guard).then(canActivate, () => false)) continue;
      checkingOptions(() => {
        throw new Error(`guards[${index}], the class ${guard.name}, has no method canActivate`);
      });
    }
  }
}
