import type { EngineContext } from '../runtime/context.js';
import type { RunInterceptor } from '../runtime/events.js';
import { show } from '../support/show.js';
import type { Policy } from '../task/policy.js';
import { type Plan, planStart, PUT_BACK, runsAsChild } from '../task/run/plan.js';
import { isRecovery } from '../task/run/retry.js';
import { type ClaimedTask, publicName, type Run } from '../task/task.js';
import { Claim } from './claim.js';
import { Settler } from './completer.js';
import { type Conclusion, type Outcome, publish } from './conclusion.js';
import { Execution } from './execute-run.js';
import { putBackLate } from './late-put-back.js';
import { Leases } from './leases.js';
import type { Slots } from './queues.js';
import type { Recoveries } from './recoveries.js';
import { noteOnRuns } from './run-notes.js';

/** How a batch of rows was claimed. */
export interface Origin {
  readonly slots: Slots;
  /** The monotonic time at which the claim was sent, from which its lease counts. */
  readonly sentAt: number;
  /** Since when its rows have been waiting for slots. */
  readonly behindSince: number;
  /** Changes the policy for this claim alone. */
  readonly adapt?: (policy: Policy) => Policy;
}

/** What a claim came to: how its run ended, a child to run in its place, or nothing. */
export type ClaimResult = 'succeeded' | 'failed' | 'lost' | 'skipped' | 'child' | 'nothing';

// With its backoff, a run has waited for about a minute by then.
const WARN_AT_POSTPONEMENT = 10;

/** Takes each claimed row through its run to its settle. */
export class Runner {
  readonly leases: Leases;
  private readonly settler: Settler;
  private isInterrupted = false;
  private isStopped = false;
  private open = 0;
  private onIdle: (() => void)[] = [];

  constructor(
    private readonly context: EngineContext,
    private readonly recoveries: Recoveries,
    private readonly interceptors: () => readonly RunInterceptor[],
    private readonly onSlotFreed: () => void,
  ) {
    this.leases = new Leases(context);
    this.settler = new Settler(context);
  }

  /** The names of the tasks whose claims have not been settled. */
  get names(): string[] {
    return this.leases.all.map(({ task }) => publicName(task));
  }

  /** Resolves once the claim is settled or gone. Never rejects. */
  async start(task: ClaimedTask, origin: Origin): Promise<ClaimResult> {
    // The reply to a claim can outlast a shutdown's patience.
    if (this.isStopped) return 'lost';
    const { slots } = origin;
    slots.held++;
    this.open++;
    let claim: Claim | undefined;
    try {
      const known = this.context.catalog.policyOf(task);
      const policy = origin.adapt?.(known) ?? known;
      const plan = this.plan(task, policy, origin);
      claim = new Claim(task, policy, plan, this.leases.safeUntil(origin.sentAt));
      this.leases.add(claim);
      if (plan.run && !runsAsChild(task, plan.run, policy))
        return await this.run(claim, plan.run, slots);
      return await this.settleUnstarted(claim, plan);
    } catch (error) {
      const name = publicName(task);
      this.context.reporter.error(`Task ${show(name)} cannot be run`, {
        source: 'schedule',
        name,
        error,
      });
      return 'failed';
    } finally {
      if (claim) this.leases.release(claim);
      // Only after the settle: until then, a crash would still count against it.
      if (claim) this.recoveries.delete(claim);
      slots.held--;
      this.onSlotFreed();
      if (--this.open === 0) for (const resolve of this.onIdle.splice(0)) resolve();
    }
  }

  /** Resolves when no claim is open. */
  async idle(): Promise<void> {
    if (this.open > 0) await new Promise<void>((resolve) => this.onIdle.push(resolve));
  }

  /** Notes on the rows of the runs that this node is shutting down, in case they outlast it. */
  noteShutdown(): Promise<void> {
    const { context, leases } = this;
    return noteOnRuns(context, leases.all, 'shuttingDown', context.settings.shutdownTimeout);
  }

  /** Aborts all runs for a shutdown, and starts no further one. Those that stop are still settled. */
  interrupt(): void {
    this.isInterrupted = true;
    for (const claim of this.leases.all) claim.abort('shutdown', 'the node is shutting down');
  }

  /** Aborts what still runs, and neither renews nor settles it. */
  stop(): void {
    this.isStopped = true;
    this.interrupt();
    this.leases.abandon();
    this.settler.stop();
  }

  /** What the claim is for, or `PUT_BACK` where this node may not start it now. */
  private plan(task: ClaimedTask, policy: Policy, { slots, behindSince }: Origin): Plan {
    const { catalog } = this.context;
    // A job may have got a schedule that this node does not declare since the node last saw its row.
    const isForeign = catalog.jobOf(task)?.accepts(task) === false;
    if (isForeign || catalog.added.declines(task) || this.isInterrupted) return PUT_BACK;
    const plan = planStart(task, policy, behindSince);
    const hasRoom = !plan.run || (slots.hasRoom && this.recoveries.hasRoomFor(task, plan.run));
    return hasRoom ? plan : PUT_BACK;
  }

  private async run(claim: Claim, run: Run, slots: Slots): Promise<ClaimResult> {
    const { catalog } = this.context;
    const { task } = claim;
    const held =
      task.kind === 'function' && task.parent === null ? catalog.functions.find(task) : undefined;
    const execution = new Execution(this.context, claim, run);
    slots.running++;
    if (isRecovery(task, run)) await this.recoveries.add(claim, run);
    const outcome = await this.perform(claim, execution, slots);
    if (outcome === undefined) return this.settleUnstarted(claim, PUT_BACK);

    const stored = await this.store(claim, execution, outcome);
    if (stored === undefined) return 'lost';
    publish(this.context, stored, outcome.error);
    if (held && !held.isPending()) catalog.functions.releaseUnless(held, stored.after);
    const status = stored.allRecords.find(({ startedAt }) => startedAt !== null)?.status;
    return status === undefined || status === 'missed' ? 'nothing' : status;
  }

  /** Calls the handler, and frees its slot when it returns or ignores its timeout. No outcome means that it never started. */
  private async perform(
    claim: Claim,
    execution: Execution,
    slots: Slots,
  ): Promise<Outcome | undefined> {
    let outcome: Promise<Outcome | undefined> | undefined;
    const occupySlot = (): Promise<unknown> =>
      new Promise((leave) => {
        outcome = execution.perform(this.interceptors(), () => leave(undefined));
        void outcome.then(leave);
      });
    const { turns } = this.context.database.transactions;
    await (claim.policy.transactional ? turns.run(occupySlot) : occupySlot());
    slots.running--;
    this.onSlotFreed();
    if (!claim.isRunning) return outcome;

    const { reporter, settings } = this.context;
    reporter.logger.warn(
      `Task ${show(publicName(claim.task))} goes on past its timeout. It stays locked until its ` +
        'handler returns, but no longer takes a slot. Have the handler stop when run.signal aborts',
    );
    void noteOnRuns(this.context, [claim], 'timedOut', settings.lease).then(() =>
      this.recoveries.markHung(claim),
    );
    slots.held--;
    await outcome;
    slots.held++;
    return outcome;
  }

  /** Settles a claim for which no handler was called. Such a claim is no loss, however late this is. */
  private async settleUnstarted(claim: Claim, plan: Plan): Promise<ClaimResult> {
    if (claim.isAbandoned) return 'nothing';
    const { task: claimed, policy } = claim;
    const stored = await this.settler.settle(claim, { claimed, plan, policy });
    if (stored) publish(this.context, stored);
    else await putBackLate(this.context, claim);
    return stored?.child ? 'child' : 'nothing';
  }

  private async store(
    claim: Claim,
    execution: Execution,
    outcome: Outcome,
  ): Promise<Conclusion | undefined> {
    const { reporter } = this.context;
    const name = publicName(claim.task);
    const { ending, error } = outcome;
    if (ending?.status === 'failed' || ending?.status === 'lost') {
      reporter.error(`Task ${show(name)} failed`, { source: 'handler', name, error });
    }
    if (ending?.again === 'postponed' && claim.plan.run?.postponements === WARN_AT_POSTPONEMENT) {
      reporter.logger.warn(`Task ${show(name)} keeps waiting to begin: ${ending.error?.message}`);
    }
    if (execution.isCommitted) return execution.attempted?.conclusion;
    if (claim.isAbandoned) return undefined;
    const stored = await this.settler.settle(claim, outcome, execution.attempted);
    if (stored !== undefined || claim.isAbandoned) return stored;
    if (ending?.again === 'postponed') await putBackLate(this.context, claim);
    else
      reporter.logger.warn(
        `Task ${show(name)} ended after its lease had expired and was taken over`,
      );
    return undefined;
  }
}
