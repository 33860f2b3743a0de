import { setTimeout as sleep } from 'node:timers/promises';
import {
  Controller,
  Get,
  Global,
  type INestApplication,
  type INestApplicationContext,
  Module,
} from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ScheduleModule } from '@nestjs/schedule';
import { type HealthCheckResult, HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { TypeOrmModule } from '@nestjs/typeorm';
import { DistributedScheduleModule, ScheduleEntity } from 'nestjs-distributed-schedule';
import { SchedulerAdminModule } from 'nestjs-distributed-schedule/admin';
import { SchedulerTelemetryModule } from 'nestjs-distributed-schedule/opentelemetry';
import { SchedulerHealthIndicator } from 'nestjs-distributed-schedule/terminus';
import type { DataSourceOptions } from 'typeorm';
import { Jobs, Receipt } from './jobs.js';

export const entities = [Receipt, ScheduleEntity];

@Controller('health')
class HealthController {
  constructor(
    private readonly health: HealthCheckService,
    private readonly scheduler: SchedulerHealthIndicator,
  ) {}

  @Get()
  check(): Promise<HealthCheckResult> {
    return this.health.check([
      () => this.scheduler.checkNode('node'),
      () => this.scheduler.checkTasks('tasks'),
    ]);
  }
}

/** Shows when a module starts and is torn down. Each Nest major orders modules in its own way. */
export class Hooks {
  booted = false;
  destroyed = false;

  async onApplicationBootstrap(): Promise<void> {
    // Long enough for a scheduler that had already started to run its @Timeout(0).
    await sleep(50);
    this.booted = true;
  }

  onModuleDestroy(): void {
    this.destroyed = true;
  }
}

@Global()
@Module({})
class GlobalModule extends Hooks {}

@Module({})
class DeepModule extends Hooks {}

@Module({ imports: [{ module: class MiddleModule {}, imports: [DeepModule] }], providers: [Jobs] })
class JobsModule extends Hooks {}

/** The hooks of the root module, a global one, a near one and a deep one. */
export const hooksOf = (app: INestApplication): Hooks[] =>
  ['root', GlobalModule, JobsModule, DeepModule].map((token) => app.get<Hooks>(token));

/** One node, with a leftover `ScheduleModule` before or after ours. */
export async function startNode(
  database: DataSourceOptions,
  leftover: 'before' | 'after',
): Promise<INestApplication> {
  const schedulers = [
    ScheduleModule.forRoot(),
    // As a library would import it. Nest 10 must not take the two for one.
    DistributedScheduleModule.forRoot(),
    DistributedScheduleModule.forRoot({ createTables: false, refreshInterval: '200ms' }),
  ];

  @Module({
    imports: [
      TypeOrmModule.forRoot({ ...database, entities }),
      ...(leftover === 'before' ? schedulers : schedulers.reverse()),
      SchedulerAdminModule.forRoot({ basicAuth: { username: 'ops', password: 'secret' } }),
      SchedulerTelemetryModule.forRoot(),
      TerminusModule,
      GlobalModule,
      JobsModule,
    ],
    controllers: [HealthController],
    providers: [SchedulerHealthIndicator, { provide: 'root', useClass: Hooks }],
  })
  class AppModule {}

  const app = await NestFactory.create(AppModule, { logger: ['error', 'warn'] });
  app.get(Jobs).isBooted = () => hooksOf(app).every(({ booted }) => booted);
  await app.listen(0, '127.0.0.1');
  return app;
}

/** An app in which no leftover `ScheduleModule` does a part of our module's work. */
export function startWithoutScheduleModule(
  database: DataSourceOptions,
): Promise<INestApplicationContext> {
  @Module({ imports: [TypeOrmModule.forRoot(database), DistributedScheduleModule.forRoot()] })
  class AppModule {}

  return NestFactory.createApplicationContext(AppModule, { logger: ['error', 'warn'] });
}
