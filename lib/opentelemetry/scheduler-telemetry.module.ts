import {
  type BeforeApplicationShutdown,
  type DynamicModule,
  Inject,
  Module,
  type OnModuleInit,
  Optional,
} from '@nestjs/common';
import { type MeterProvider, metrics, trace, type TracerProvider } from '@opentelemetry/api';
import { Engine } from '../engine.js';
import { BootGuard } from '../nest/container/boot-guard.js';
import { measureRuns, observeCluster } from '../monitoring/metrics.js';
import { traceRuns } from '../monitoring/traces.js';
import { checking } from '../support/errors.js';
import { show } from '../support/show.js';
import { checkKeys } from '../support/validation.js';

/** Where metrics and spans go. */
export interface SchedulerTelemetryOptions {
  /** Default: the global meter provider, which must be set before the application is initialized. */
  meterProvider?: MeterProvider;
  /** Default: the global tracer provider. */
  tracerProvider?: TracerProvider;
}

const OPTIONS = Symbol('SchedulerTelemetryOptions');
const SCOPE = 'nestjs-distributed-schedule';

// Nest creates a module for each `forRoot()` call, but a run must be counted only once.
const instrumented = new WeakSet<Engine>();

/** Reports the scheduler's metrics, and a span for each run, through OpenTelemetry. */
@Module({})
export class SchedulerTelemetryModule implements OnModuleInit, BeforeApplicationShutdown {
  private removers: (() => void)[] = [];

  constructor(
    @Inject(Engine) private readonly engine: Engine,
    @Inject(BootGuard) private readonly boot: BootGuard,
    @Optional() @Inject(OPTIONS) private readonly options: SchedulerTelemetryOptions = {},
  ) {}

  /** Import this module once, beside `DistributedScheduleModule`. */
  static forRoot(options: SchedulerTelemetryOptions = {}): DynamicModule {
    checking('SchedulerTelemetryModule', () => {
      const given = checkKeys(options, ['meterProvider', 'tracerProvider'], 'the options');
      checkProvider(given.meterProvider, 'meterProvider', 'getMeter');
      checkProvider(given.tracerProvider, 'tracerProvider', 'getTracer');
    });
    return {
      module: SchedulerTelemetryModule,
      providers: [{ provide: OPTIONS, useFactory: () => options }],
    };
  }

  /** Starts reporting. Nest calls this hook before the first run. */
  onModuleInit(): void {
    const { engine, options } = this;
    if (instrumented.has(engine)) return;
    instrumented.add(engine);
    this.boot.onFailure(() => this.beforeApplicationShutdown());
    const meter = (options.meterProvider ?? metrics).getMeter(SCOPE);
    const tracer = (options.tracerProvider ?? trace).getTracer(SCOPE);
    this.removers = [
      measureRuns(engine, meter),
      observeCluster(engine, meter),
      traceRuns(engine, tracer),
    ];
  }

  /** Stops reporting. Nest calls this hook after the last run, and before the database is closed. */
  beforeApplicationShutdown(): void {
    for (const remove of this.removers.splice(0)) remove();
  }
}

function checkProvider(provider: unknown, option: string, method: string): void {
  if (provider === undefined || typeof Reflect.get(Object(provider), method) === 'function') return;
  throw new Error(`${option} must have a ${method} method, got ${show(provider)}`);
}
