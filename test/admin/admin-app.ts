import {
  type DynamicModule,
  type INestApplication,
  Injectable,
  Module,
  type Provider,
} from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Cron } from '@nestjs/schedule';
import { request as httpRequest, type IncomingHttpHeaders } from 'node:http';
import { buffer } from 'node:stream/consumers';
import {
  currentRun,
  DistributedScheduleModule,
  DynamicTaskService,
  type HistoryOptions,
  type LimitOptions,
  SchedulerService,
  TaskHandler,
} from 'nestjs-distributed-schedule';
import { SchedulerAdminModule } from 'nestjs-distributed-schedule/admin';
import type { DataSourceOptions } from 'typeorm';
import { onCleanup } from '../support/cleanup.js';
import { sqlite } from '../support/databases.js';
import { waitFor } from '../support/wait.js';

export const PLATFORMS = ['express', 'fastify'] as const;
export const YEARLY = '0 0 0 1 1 *';
/** Has past ticks to backfill. */
export const MONTHLY = {
  every: { months: 1 },
  startAt: '2020-01-31T09:00',
  timeZone: 'Europe/Berlin',
};
/** Needs a `calendar`. Its first tick is on a Saturday, and its second on a Sunday. */
export const PAYDAY = {
  every: { months: 1 },
  startAt: '2060-01-31T09:00',
  endAt: '2060-04-15',
  timeZone: 'Asia/Seoul',
  onHoliday: 'previous',
} as const;

export const LIMITS = {
  mailer: { rate: { max: 2, per: '1h' } },
  partner: { concurrency: 2, perKey: { concurrency: 1, rate: { max: 30, per: '1m' } } },
} as const;

@Injectable()
export class Jobs {
  reports = 0;
  mailWorks = false;

  @Cron(YEARLY, { name: 'report', timeZone: 'Asia/Seoul' })
  report() {
    this.reports += 1;
  }

  @Cron(YEARLY, { name: 'broken' })
  broken() {
    throw new Error('no luck', { cause: new Error('the disk is full') });
  }

  @Cron(YEARLY, { name: 'endless' })
  async endless() {
    const { signal } = currentRun()!;
    await new Promise((resolve) => signal.addEventListener('abort', resolve));
    signal.throwIfAborted();
  }

  @TaskHandler('noop')
  noop() {}

  /** Keeps its slot until it is aborted. */
  @TaskHandler('occupy')
  occupy() {
    return this.endless();
  }

  @TaskHandler('mail')
  mail() {
    if (!this.mailWorks) throw new Error('the mail server is down');
  }

  @TaskHandler('throw')
  throwPayload(message: string) {
    throw new Error(message);
  }
}

export interface AppOptions {
  platform?: (typeof PLATFORMS)[number];
  admin?: DynamicModule;
  /** Guards the default `admin`. `send` and `get` sign in with it. */
  basicAuth?: { username: string; password: string };
  /** For the default `admin`. */
  readOnly?: boolean;
  database?: DataSourceOptions;
  history?: HistoryOptions;
  timeZone?: string;
  /** More jobs, beside `Jobs`. */
  providers?: Provider[];
  limits?: Record<string, LimitOptions>;
  /** Where the admin module is expected. */
  path?: string;
  bodyParser?: boolean;
  /** For Fastify; Express always ignores a closing slash. */
  ignoreTrailingSlash?: boolean;
  prepare?: (app: INestApplication) => unknown;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
  body: any;
}

export interface Sent {
  /** Sent as JSON, unless it is a string. */
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export type AdminApp = Awaited<ReturnType<typeof startAdmin>>;

/** A real app with the jobs above, listening on loopback. */
export async function startAdmin(options: AppOptions = {}) {
  const {
    platform = 'express',
    path = '/admin/schedules',
    basicAuth,
    readOnly,
    bodyParser,
    ignoreTrailingSlash = false,
  } = options;
  const access = basicAuth ? { basicAuth } : { allowAnonymous: true };
  @Module({
    imports: [
      DistributedScheduleModule.forRoot({
        dataSource: options.database ?? (await sqlite.create()),
        history: options.history,
        timeZone: options.timeZone,
        limits: options.limits,
        nodeId: 'node-1',
        pollInterval: '50ms',
        refreshInterval: '200ms',
        shutdownTimeout: '10ms',
      }),
      options.admin ?? SchedulerAdminModule.forRoot({ ...access, readOnly }),
    ],
    providers: [Jobs, ...(options.providers ?? [])],
  })
  class AppModule {}

  const changes: string[] = [];
  const complaints: string[] = [];
  const complain = (message: unknown, ...rest: unknown[]) =>
    complaints.push(`${String(rest.at(-1))}: ${String(message)}`);
  const logger = {
    log: (message: string, context: string) =>
      context === 'SchedulerAdmin' && changes.push(message),
    warn: complain,
    error: complain,
  };
  const adapter =
    platform === 'express'
      ? new ExpressAdapter()
      : new FastifyAdapter({ routerOptions: { ignoreTrailingSlash } });
  const app = await NestFactory.create(AppModule, adapter, {
    logger,
    bodyParser,
    abortOnError: false,
    forceCloseConnections: true,
  });
  onCleanup(
    () => app.close(),
    () => complaints.join('\n'),
  );
  await options.prepare?.(app);
  await app.listen(0, '127.0.0.1');
  const origin = await app.getUrl();
  const auth = basicAuth && `${basicAuth.username}:${basicAuth.password}`;

  /** Like curl: the path goes as written, and no header is added but the credentials. */
  function send(method: string, rest = '', { body, headers, signal }: Sent = {}): Promise<Reply> {
    const content = typeof body === 'string' ? body : JSON.stringify(body);
    const type = body !== undefined && { 'content-type': 'application/json' };
    return new Promise((resolve, reject) => {
      const settings = { method, path: path + rest, headers: { ...type, ...headers }, signal };
      httpRequest(origin, { ...settings, auth, agent: false }, (response) => {
        buffer(response).then((bytes) => {
          const isJson = response.headers['content-type']?.includes('json');
          const body = isJson ? JSON.parse(bytes.toString()) : bytes.toString();
          resolve({ status: response.statusCode!, headers: response.headers, bytes, body });
        }, reject);
      })
        .on('error', reject)
        .end(content);
    });
  }

  return {
    app,
    origin,
    url: origin + path,
    send,
    get: async (rest = '') => (await send('GET', rest)).body,
    changes,
    complaints,
    jobs: app.get(Jobs),
    tasks: app.get(DynamicTaskService),
    scheduler: app.get(SchedulerService),
  };
}

/**
 * Fills both of `LIMITS`. `ann-2` then waits for its key, `mail-3` for its rate, and `partner` has a
 * slot left.
 */
export async function fillLimits({ tasks, scheduler }: AdminApp, key = 'ann'): Promise<void> {
  const stateOf = async (name: string) => (await scheduler.getTask(name))?.state;
  const partner = { limit: 'partner', limitKey: key, priority: 'low' } as const;
  await tasks.scheduleOnce('ann-1', { delay: 0 }, { handler: 'occupy' }, partner);
  await waitFor(async () => (await stateOf('ann-1')) === 'running');
  await tasks.scheduleOnce('ann-2', { delay: 0 }, { handler: 'noop' }, partner);
  for (const name of ['mail-1', 'mail-2', 'mail-3']) {
    await tasks.scheduleOnce(name, { delay: 0 }, { handler: 'noop' }, { limit: 'mailer' });
    if (name !== 'mail-3') await waitFor(async () => (await stateOf(name)) === 'done');
  }
}
