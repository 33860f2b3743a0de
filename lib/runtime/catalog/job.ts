import { checkingTask, messageOf } from '../../support/errors.js';
import { show } from '../../support/show.js';
import { reschedule } from '../../task/edit/change.js';
import type { Declaration } from '../../task/edit/declaration.js';
import { createJob } from '../../task/edit/declare.js';
import type { JobDeclaration } from '../../task/nodes/cluster-node.js';
import { mayClaim } from '../../task/nodes/who-runs.js';
import type { Policy } from '../../task/policy.js';
import {
  blankToUndefined,
  parseWhen,
  type Schedule,
  scheduleKey,
} from '../../task/schedule/schedule.js';
import type { Task } from '../../task/task.js';
import { upcomingTicks } from '../../task/timing.js';
import { processZone } from '../../time/zone.js';
import type { Reporter } from '../reporter.js';
import type { JobRegistration } from '../work.js';

/** A declared job, as this process sees and steers it. */
export interface JobHandle {
  readonly name: string;
  /** Whether this node offers to run it. */
  readonly offered: boolean;
  /** Whether it is running on this node. */
  readonly running: boolean;
  start(): void;
  stop(): void;
  /** Declares another schedule, for as long as this process lives. Throws if it is invalid. */
  setSchedule(when: unknown): void;
  /** The next ticks by the schedule that holds, as of the last refresh. */
  nextDates(count: number): Date[];
  /** The last start anywhere in the cluster, as of the last refresh or local run. */
  lastDate(): Date | null;
  /** Runs it outside its schedule, through the lock, and waits for the end. */
  fire(): Promise<void>;
}

/** What a job needs from its engine. */
export interface JobHost {
  readonly timeZone: string | undefined;
  readonly reporter: Reporter;
  readonly now: () => number;
  readonly bootedAt: number;
  /** Has the job's declaration stored. */
  readonly onChange: () => void;
  readonly fire: (job: Job) => Promise<void>;
}

/** A job in this node's code. */
export class Job implements JobHandle {
  readonly name: string;
  runsInProgress = 0;
  /** Whether the loop may claim it, by its row as last seen. `accepts` has the last word. */
  isClaimable = false;
  /** Its row, as this node last read or wrote it. */
  row?: Task;
  private current: Declaration;
  private changedAt?: number;
  private asking?: Promise<void>;
  private triggerFailure?: string;

  constructor(
    readonly registration: JobRegistration,
    readonly policy: Policy,
    private readonly host: JobHost,
  ) {
    const { name, trigger, when, stopped } = registration;
    this.name = name;
    this.current = {
      name,
      schedule: trigger ? undefined : this.parse(when),
      policy,
      homeZone: processZone(),
      offered: !stopped,
      isSetAtRunTime: false,
      overridesOtherNodes: false,
    };
    this.review();
  }

  get offered(): boolean {
    return this.current.offered;
  }

  get running(): boolean {
    return this.runsInProgress > 0;
  }

  /** A new object after each change. */
  get declaration(): Declaration {
    return this.current;
  }

  /** Whether this node may run what a claim on the row is for. The row may have changed since it was seen. */
  accepts(row: Task): boolean {
    return mayClaim(this.current.schedule, row);
  }

  /** What other nodes learn of it. */
  describe(): JobDeclaration {
    const { name, schedule, policy } = this.current;
    return {
      name,
      schedule: schedule ? scheduleKey(schedule) : '',
      policy: JSON.stringify(policy),
      offered: this.offered,
      since: this.changedAt,
    };
  }

  start(): void {
    if (this.offered) return;
    // A job that is started during the boot counts as never stopped, and catches up on the downtime.
    this.change({ offered: true, ranSince: undefined, stoppedSince: this.unchangedSince });
  }

  stop(): void {
    if (!this.offered) return;
    this.change({ offered: false, ranSince: this.unchangedSince });
  }

  setSchedule(when: unknown): void {
    const schedule = checkingTask(this.name, () => this.parse(when));
    this.change({ schedule, isSetAtRunTime: true, overridesOtherNodes: true });
  }

  nextDates(count: number): Date[] {
    const now = this.host.now();
    const { row, current, policy } = this;
    const { schedule, overridesOtherNodes } = current;
    const stored =
      row && schedule && overridesOtherNodes ? reschedule(row, schedule, { now, policy }) : row;
    const ticks = upcomingTicks(stored ?? createJob(current, now), now, count);
    return ticks.map((tick) => new Date(tick));
  }

  lastDate(): Date | null {
    const startedAt = this.row?.claimedAt ?? this.row?.lastStartedAt ?? null;
    return startedAt === null ? null : new Date(startedAt);
  }

  fire(): Promise<void> {
    return this.host.fire(this);
  }

  /** Takes note of the job's row. Readings may arrive out of order. */
  observe(row: Task): void {
    const known = this.row;
    const isOlder =
      known?.createdAt === row.createdAt &&
      (row.fence < known.fence || (row.fence === known.fence && !!row.claim && !known.claim));
    if (isOlder) return;
    this.row = row;
    this.review();
  }

  /** Takes note that the row has been brought in line with a declaration. */
  declared(declaration: Declaration): void {
    if (declaration !== this.current) return;
    this.current = {
      ...declaration,
      overridesOtherNodes: false,
      ranSince: undefined,
      stoppedSince: undefined,
    };
    this.review();
  }

  /** Asks the trigger, unless it still owes an answer. Never rejects. */
  askTrigger(): Promise<void> {
    return (this.asking ??= this.takeAnswer().finally(() => (this.asking = undefined)));
  }

  private async takeAnswer(): Promise<void> {
    const { trigger } = this.registration;
    if (trigger === undefined) return;
    try {
      const schedule = this.parse(blankToUndefined(await trigger()) ?? '-');
      const known = this.current.schedule;
      this.triggerFailure = undefined;
      if (known && scheduleKey(known) === scheduleKey(schedule)) return;
      // An answer at boot is like any code: it does not push aside what live nodes declare.
      const overridesOtherNodes = this.row !== undefined && schedule.type !== 'off';
      const ranSince = overridesOtherNodes ? undefined : this.unchangedSince;
      this.change({ schedule, isSetAtRunTime: overridesOtherNodes, overridesOtherNodes, ranSince });
    } catch (error) {
      if (this.triggerFailure === messageOf(error)) return;
      this.triggerFailure = messageOf(error);
      this.host.reporter.error(
        `Task ${show(this.name)} keeps its last schedule; its trigger failed`,
        {
          source: 'schedule',
          name: this.name,
          error,
        },
      );
    }
  }

  /** Since when it has been as it is. Undefined during the boot, when a change is part of the code. */
  private get unchangedSince(): number | undefined {
    return this.row && (this.changedAt ?? this.host.bootedAt);
  }

  private change(fields: Partial<Declaration>): void {
    this.current = { ...this.current, ...fields };
    if (this.row) this.changedAt = this.host.now();
    this.review();
    this.host.onChange();
  }

  /** The loop waits until the ticks of a time in which the job was stopped have been dealt with. */
  private review(): void {
    const { offered, stoppedSince } = this.current;
    this.isClaimable =
      offered && stoppedSince === undefined && (!this.row || this.accepts(this.row));
  }

  private parse(when: unknown): Schedule {
    const { timeZone, reporter } = this.host;
    const warn = (message: string): void =>
      reporter.warnOnce(`Task ${show(this.name)}: ${message}`);
    const schedule = parseWhen(when, { timeZone, warn });
    if (schedule.type === 'delay') throw new Error('a job cannot be declared with a delay');
    return schedule;
  }
}
