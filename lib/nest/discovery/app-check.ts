import { isDeepStrictEqual } from 'node:util';
import { messageOf, SchedulerDatabaseError } from '../../support/errors.js';
import type { App, WorkCode } from '../../task/nodes/app-record.js';
import type { JobDefinition } from '../common/job-definition.js';
import { marksBy } from '../decorators/marks.js';
import type { SchedulerSetup } from '../setup/scheduler-setup.js';
import type { StockTakeover } from '../takeover/stock-takeover.js';
import { hashOfFunction } from './code-hash.js';
import { findApp } from './find-app.js';
import type { FoundMethod, MethodFinder } from './method-finder.js';

// An app may add a job for each of its users, and every boot reads and writes the app's whole record.
const ADDED_JOBS_COMPARED = 1000;

/** Fails the boot if another app on the same tables uses a job's or handler's name for different code. */
export class AppCheck {
  /** Undefined if the check is off. */
  private readonly app?: App;
  private configured: readonly JobDefinition[] = [];
  private registered: readonly WorkCode[] = [];

  private constructor(
    private readonly setup: SchedulerSetup,
    private readonly methods: MethodFinder,
    private readonly takeover: StockTakeover,
  ) {
    // An app that sets a namespace has chosen who shares it, and the test kit's nodes never expire.
    if (setup.options.namespace === undefined && setup.clock === undefined) this.app = findApp();
  }

  /**
   * Runs the first check while Nest creates the providers, whose methods are already known. That is
   * before any `onModuleInit`, which could schedule a task for the other app's handler.
   */
  static async open(
    setup: SchedulerSetup,
    methods: MethodFinder,
    takeover: StockTakeover,
  ): Promise<AppCheck> {
    const check = new AppCheck(setup, methods, takeover);
    await check.run();
    return check;
  }

  /** Checks decorated methods, configurers' jobs and `addCronJob` jobs, unless nothing changed since the last check. */
  async run(configured = this.configured): Promise<void> {
    if (this.app === undefined) return;
    this.configured = configured;
    const jobs = [...configured, ...this.takeover.appJobs.list().slice(0, ADDED_JOBS_COMPARED)];
    const work = [
      ...this.methods.markedMethods().flatMap((method) => this.workOf(method)),
      ...jobs.flatMap(({ name, run }) => this.comparable('job', name, hashOfFunction(run))),
    ];
    if (isDeepStrictEqual(work, this.registered)) return;
    try {
      await this.setup.engine.registerApp(this.app, work);
      this.registered = work;
    } catch (error) {
      if (!(error instanceof SchedulerDatabaseError)) throw error;
      // A node that booted unchecked could claim another app's tasks for as long as it lives.
      const message = `Cannot check that no other app uses this one's names: ${messageOf(error)}`;
      throw new SchedulerDatabaseError(message, { cause: error });
    }
  }

  /** Reads only names from the marks. `JobExplorer` validates them later, and reports what is wrong. */
  private workOf({ name, marks, stockMarks, codeHash }: FoundMethod): WorkCode[] {
    if (marksBy(marks, '@OnEveryNode').length > 0) return [];
    const hash = codeHash();
    const jobNames = [
      ...stockMarks
        .filter(({ decorator }) => decorator !== '@Timeout' && this.takeover.isOn(decorator))
        .map((mark) => mark.name || name),
      ...marksBy(marks, '@Scheduled').map(
        ({ options }) => (options as { name?: unknown } | undefined)?.name ?? name,
      ),
    ];
    return [
      ...jobNames.flatMap((job) => this.comparable('job', job, hash)),
      ...marksBy(marks, '@TaskHandler').flatMap((it) => this.comparable('handler', it.name, hash)),
    ];
  }

  /** Returns nothing for an invalid name, for unreadable code, which has no hash, and for an excluded job. */
  private comparable(kind: WorkCode['kind'], name: unknown, hash: string | undefined): WorkCode[] {
    if (typeof name !== 'string' || hash === undefined) return [];
    return kind === 'job' && this.setup.options.exclude?.(name) ? [] : [{ kind, name, hash }];
  }
}
