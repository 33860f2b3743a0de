import { Module, type OnApplicationBootstrap, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost, ModuleRef, ModulesContainer } from '@nestjs/core';
import { type SchedulerAlertHandler, watchAlerts } from '../monitoring/alerts.js';
import { BootGuard } from './container/boot-guard.js';
import { LazyModules } from './container/lazy-modules.js';
import { JobExplorer } from './discovery/job.explorer.js';
import { LocalJobs } from './local/local-jobs.js';
import { ProviderFinder } from './common/provider-finder.js';
import { SchedulerCoreModule } from './scheduler-core.module.js';
import { SchedulerSetup } from './setup/scheduler-setup.js';
import { SchedulerShutdown } from './scheduler-shutdown.js';
import { StockTakeover } from './takeover/stock-takeover.js';

/**
 * Starts the scheduler after every other module, and stops it before them: handlers run only while
 * their dependencies are alive, and the scheduler closes before TypeORM does.
 */
@Module({})
export class SchedulerLifecycleModule implements OnModuleInit, OnApplicationBootstrap {
  constructor(
    modules: ModulesContainer,
    lazyModules: LazyModules,
    private readonly boot: BootGuard,
    private readonly moduleRef: ModuleRef,
    private readonly finder: ProviderFinder,
    private readonly setup: SchedulerSetup,
    private readonly explorer: JobExplorer,
    private readonly localJobs: LocalJobs,
    private readonly takeover: StockTakeover,
    private readonly shutdown: SchedulerShutdown,
    private readonly adapterHost: HttpAdapterHost,
  ) {
    boot.onFailure(() => shutdown.close());
    takeover.appJobs.connect(setup);
    // A library's own `forRoot()` in a lazily loaded module must not start a second node.
    lazyModules.keepInstancesOf(SchedulerCoreModule, SchedulerLifecycleModule);
    if (!lazyModules.isEager(SchedulerLifecycleModule)) {
      explorer.reportMissed(
        () =>
          'DistributedScheduleModule was loaded lazily, so the scheduler never starts. Import it in the root module',
      );
    }
    // Nest orders hooks by a module's distance from the root, and has no other way to go first.
    for (const module of modules.values()) {
      if (module.metatype === SchedulerLifecycleModule) module.distance = -1;
      // Nest 11 and later give every global module this distance, and Nest 10 does not.
      if (module.metatype === SchedulerCoreModule) module.distance = Number.MAX_VALUE;
    }
    // Process 1 ignores a signal that it does not handle, and would go on to claim tasks. Other
    // processes listen only once the node starts, as they have no run to wait for until then.
    if (process.pid === 1) shutdown.watchSignals();
  }

  onModuleInit(): Promise<void> {
    return this.boot.run(async () => {
      this.watchListening();
      this.takeover.appJobs.registerEarly();
      await this.explorer.explore();
      await this.connectAlerts();
    });
  }

  async onApplicationBootstrap(): Promise<void> {
    await this.boot.run(async () => {
      // The app's own bootstrap hooks may have added jobs, or loaded modules.
      await this.explorer.explore();
      this.shutdown.watchSignals();
      await this.setup.engine.start();
      this.explorer.reportMissed(
        (module) =>
          `its module was loaded lazily, after the scheduler had started. Import ${module} in the root module, or load it during the boot`,
      );
      if (this.shutdown.hasBegun) return;
      this.localJobs.start();
      const fired = this.takeover.fires.start();
      // Under the test kit, no work may continue in the background.
      if (this.setup.clock) await fired;
    });
    this.boot.booted();
  }

  // The module forwards the shutdown hooks, since Nest 12.8 calls those of a shared provider only once.
  onModuleDestroy(): Promise<void> {
    return this.shutdown.onModuleDestroy();
  }

  beforeApplicationShutdown(): void {
    this.shutdown.beforeApplicationShutdown();
  }

  onApplicationShutdown(): Promise<void> {
    return this.shutdown.onApplicationShutdown();
  }

  /**
   * Ends the node's time as a guest when the app begins to listen on its port. It watches Nest's adapter
   * and not the HTTP server, because supertest makes that server listen too, and an e2e test must stay a guest.
   */
  private watchListening(): void {
    const { httpAdapter } = this.adapterHost;
    if (!httpAdapter) return;
    const listen = httpAdapter.listen.bind(httpAdapter) as (...values: unknown[]) => unknown;
    httpAdapter.listen = (...values: unknown[]): unknown => {
      const server = httpAdapter.getHttpServer() as NodeJS.EventEmitter;
      // A second copy of the app that finds the port taken must not start a run before it fails.
      server.once('listening', () => this.setup.engine.endGuest());
      return listen(...values);
    };
  }

  private async connectAlerts(): Promise<void> {
    const { engine, options } = this.setup;
    if (options.alerts === undefined) return;
    const { handler, afterFailures } = options.alerts;
    const [provided] = await this.finder.instances<SchedulerAlertHandler>(handler);
    watchAlerts(engine, provided ?? (await this.moduleRef.create(handler)), { afterFailures });
  }
}
