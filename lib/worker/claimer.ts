import type { Completion } from '../runtime/publisher.js';
import type { Runtime } from '../runtime/runtime.js';
import { loadCalendars } from '../store/queries/calendar-versions.js';
import { readClaim } from '../store/queries/claims.js';
import { type ClaimFilter, type ClaimReply, type ClaimRequest, newToken } from '../store/store.js';
import { orElse } from '../support/errors.js';
import { Sleeper } from '../support/sleeper.js';
import type { Policy } from '../task/policy.js';
import { type Plan, planStart, PUT_BACK, runsAsChild } from '../task/run/plan.js';
import type { ClaimedTask } from '../task/task.js';
import { Claim } from './claim.js';
import { type ClaimBatch, type ClaimTarget, waitingSinceOf } from './claim-target.js';
import { executeRun, reportUnrunnable, type RunParts } from './execute-run.js';
import { type LimitClaimerParts, prepareLimitedClaim } from './limit-claimer.js';
import type { QueueState } from './queues.js';
import { Slot, type Slots } from './slots.js';

/** What has come of one claim. */
interface StartedRuns extends Omit<ClaimReply, 'tasks'> {
  /** A promise for each row, as from `executeRun`. */
  readonly runs: Promise<Completion | undefined>[];
  /** Whether capacity was the limit, so that more rows may be due. */
  readonly isFull: boolean;
  /** Under a limit: the next due time of each queue that the claim has read. */
  readonly dueTimes?: ReadonlyMap<QueueState, number>;
}

type ClaimerParts = RunParts & Pick<Runtime, 'guest' | 'holds' | 'outage'>;

/**
 * Decides what may start on this node, claims it, and starts its runs. Every run begins here, so a
 * new reason to hold a task back belongs in `capacity`, `filterOf` or `plan`. Limits are in `limits/`.
 */
export class Claimer {
  /** `closed`: sends no further claim. `interrupted`: also starts no handler. */
  private state: 'open' | 'closed' | 'interrupted' | 'abandoned' = 'open';
  private readonly inFlight = new Set<Promise<unknown>>();
  /** The claims whose reply was lost, by their token. */
  private readonly unanswered = new Map<string, ClaimBatch>();
  private readonly untilIdle = new Sleeper();
  private openClaims = 0;
  private readonly parts: ClaimerParts;
  private readonly limitParts: LimitClaimerParts;

  constructor(
    parts: Omit<ClaimerParts, 'release'>,
    private readonly onSlotFreed: () => void,
  ) {
    this.parts = { ...parts, release: (claim, slot) => this.release(claim, slot) };
    this.limitParts = {
      ...parts,
      capacity: (queue) => this.capacity(queue),
      filterOf: (target) => this.filterOf(target),
      runs: (task, batch) => orElse(() => this.callsHandler(task, batch), true),
    };
  }

  /** How many rows of a queue could start now. */
  capacity({ slots, isTransactional }: QueueState): number {
    const { transactions, store } = this.parts;
    const connections = isTransactional ? transactions.pool.freeForRuns : Infinity;
    return Math.min(slots.free, connections, store.dialect.batchSize);
  }

  /** The rows of a target that this node may claim now, if there are any. */
  filterOf({ queue, by, filter = queue.filter }: ClaimTarget): ClaimFilter | undefined {
    if (this.state !== 'open') return undefined;
    const { recoveries, holds, guest } = this.parts;
    const target = { handler: queue.handler, limit: queue.limit?.name };
    const allowed = holds.narrow(recoveries.narrow(filter()), target);
    // A guest holds back only what nobody has asked it to run.
    return by === 'poller' ? guest.narrow(allowed) : allowed;
  }

  /** Claims as many due rows as can start, up to `most`, and starts them. */
  claim(target: ClaimTarget, most = Infinity): Promise<StartedRuns> {
    return target.queue.limit ? this.claimLimited(target, most) : this.claimPlain(target, most);
  }

  /** Starts the rows that claims without a reply turn out to have taken. */
  async readBack(): Promise<void> {
    const { store, settings } = this.parts;
    for (const [token, batch] of this.unanswered) {
      // Such a claim may still commit later, so it is looked for until well past its deadline.
      const isLastLook = performance.now() - batch.sentAt > 3 * settings.statementTimeout;
      const tasks = await readClaim(store, token);
      if (tasks.length === 0 && !isLastLook) continue;
      if (this.unanswered.delete(token)) for (const task of tasks) void this.start(task, batch);
    }
  }

  /** Sends no further claim, and resolves once those in flight have started their runs or failed. */
  async close(): Promise<void> {
    this.state = 'closed';
    await Promise.allSettled(this.inFlight);
  }

  /** Resolves when every claim has been completed. */
  async idle(): Promise<void> {
    if (this.openClaims > 0) await this.untilIdle.sleep(Infinity);
  }

  /** Aborts all runs for a shutdown, and starts no further handler. Runs that stop are still completed. */
  interrupt(): void {
    this.state = 'interrupted';
    for (const claim of this.parts.leases.all) claim.abortForShutdown();
  }

  /** Aborts the runs that are left, and neither renews nor completes them. */
  abandon(): void {
    this.interrupt();
    this.state = 'abandoned';
    this.parts.leases.abandon();
    this.parts.completer.stop();
  }

  private async claimPlain(target: ClaimTarget, most: number): Promise<StartedRuns> {
    const { store, settings, clock, holds } = this.parts;
    const { queue, by, from, until } = target;
    const filter = this.filterOf(target);
    const limit = Math.min(this.capacity(queue), most);
    if (filter === undefined || limit === 0) return { runs: [], isFull: filter !== undefined };

    // The token is made here, so that the rows can be found again if the reply is lost.
    const token = newToken();
    const behindSince = by === 'poller' ? queue.behindSince : Infinity;
    const batch = { target, sentAt: performance.now(), behindSince };
    // A claim can be held up, as by a table's lock, until `readBack` no longer looks for it.
    const deadline = store.dialect.claimCommitsItself
      ? clock.latest() + settings.statementTimeout
      : undefined;
    const holdsVersion = holds.version;
    const reply = this.send({
      filter: { ...filter, holdsVersion, deadline },
      limit,
      from,
      until,
      withinMs: 2 * settings.pollInterval,
      token,
      node: settings.nodeId,
      leaseMs: settings.lease,
    });
    const reserved = [[queue.slots, limit]] as const;
    return this.whenAnswered(reply, reserved, [[token, batch]], async ({ tasks, cursor, peek }) => {
      if (peek) clock.observe(peek.now, batch.sentAt);
      const runs = tasks.map((task) => this.start(task, batch));
      if (runs.length === 0) {
        // The poller's next read tells it of new holds, but by then it would have taken a backlog for ended.
        if (peek) await holds.observe(peek.holdsVersion);
        else if (by !== 'poller' || behindSince < Infinity) await holds.refresh();
        if (holds.version !== holdsVersion) return this.claim(target, most);
      }
      return { runs, isFull: runs.length === limit, cursor, peek };
    });
  }

  private async claimLimited(target: ClaimTarget, most: number): Promise<StartedRuns> {
    const { queue, by, until = this.parts.clock.latest() } = target;
    if (this.filterOf(target) === undefined) return { runs: [], isFull: false };
    if (this.capacity(queue) === 0 && by !== 'poller') return { runs: [], isFull: true };
    const { reserved, batches, send } = prepareLimitedClaim(this.limitParts, target, most);
    return this.whenAnswered(send(), [...reserved], batches, async (result) => {
      const { tasks, dueTimes, isWorthRepeating } = result;
      if (isWorthRepeating && by !== 'poller') return this.claim(target, most);
      const runs = tasks.map((task) => this.start(task, batches.get(task.claim)!));
      const hasMore = queue.notBefore === 0 && dueTimes.get(queue)! <= until;
      return { runs, isFull: hasMore && runs.length > 0, dueTimes };
    });
  }

  /** Keeps slots free until a claim's reply, and passes that on at once. If it fails, its batches are read back. */
  private async whenAnswered<Reply>(
    reply: Promise<Reply>,
    reserved: readonly (readonly [Slots, number])[],
    batches: Iterable<[token: string, ClaimBatch]>,
    startRuns: (reply: Reply) => Promise<StartedRuns>,
  ): Promise<StartedRuns> {
    let answer: Reply;
    for (const [slots, count] of reserved) slots.running += count;
    this.inFlight.add(reply);
    try {
      answer = await reply;
    } catch (error) {
      for (const [token, batch] of batches) this.unanswered.set(token, batch);
      throw error;
    } finally {
      for (const [slots, count] of reserved) slots.running -= count;
      this.inFlight.delete(reply);
    }
    return startRuns(answer);
  }

  /** If the calendars of its rows cannot be read, a claim counts as unanswered, and `readBack` finds them. */
  private async send(request: ClaimRequest): Promise<ClaimReply> {
    const { store } = this.parts;
    const reply = await store.dialect.claim(store, request);
    await loadCalendars(store, reply.tasks);
    return reply;
  }

  /** Gives a claimed row its lease and its slot, and starts its run. Never rejects. */
  private start(task: ClaimedTask, batch: ClaimBatch): Promise<Completion | undefined> {
    // The reply to a claim can arrive after the shutdown has given up on it.
    if (this.state === 'abandoned') return Promise.resolve(undefined);
    const { leases, reporter } = this.parts;
    let claim: Claim;
    try {
      const policy = this.policyOf(task, batch.target);
      const plan = this.plan(task, policy, batch);
      claim = new Claim(task, policy, plan, leases.safeUntil(batch.sentAt));
    } catch (error) {
      reportUnrunnable(reporter, task, error);
      return Promise.resolve(undefined);
    }
    this.openClaims++;
    leases.add(claim);
    const { slots, limit } = batch.target.queue;
    return executeRun(this.parts, claim, new Slot(slots, this.onSlotFreed, limit));
  }

  private release(claim: Claim, slot: Slot): void {
    this.parts.leases.release(claim);
    // Until the completion is stored, a crash would still count against a recovery.
    this.parts.recoveries.delete(claim);
    this.parts.progress.delete(claim);
    slot.release();
    if (--this.openClaims === 0) this.untilIdle.wake();
  }

  private policyOf(task: ClaimedTask, { by }: ClaimTarget): Policy {
    const policy = this.parts.holds.excuse(task, this.parts.catalog.policyOf(task));
    if (by !== 'runDue') return policy;
    // An outside scheduler decides when `runDue` is called, so no tick is too late or too early.
    const misfire = policy.misfire === 'skip' ? 'fire-once' : policy.misfire;
    return { ...policy, jitter: 0, misfire };
  }

  private callsHandler(task: ClaimedTask, batch: ClaimBatch): boolean {
    const policy = this.policyOf(task, batch.target);
    const { run } = planStart(task, policy, waitingSinceOf(batch, task.name));
    return run !== null && !runsAsChild(task, run, policy);
  }

  /** Works out what a claim is for. Returns `PUT_BACK` if this node may not start it after all. */
  private plan(task: ClaimedTask, policy: Policy, batch: ClaimBatch): Plan {
    const { target } = batch;
    const { catalog, recoveries } = this.parts;
    // Since the node last read the job's row, the job may have got a schedule that it does not declare.
    const isDeclined = catalog.jobOf(task)?.accepts(task) === false || catalog.added.declines(task);
    if (isDeclined || this.state === 'interrupted') return PUT_BACK;
    let plan = planStart(task, policy, waitingSinceOf(batch, task.name));
    if (plan.run === null) return plan;
    if (target.by === 'runDue' && plan.run.cause === 'backfill')
      plan = { ...plan, keepsDueTime: true };
    // No slot was reserved for a claim that was read back.
    return target.queue.slots.hasRoom && recoveries.hasRoomFor(task, plan.run!) ? plan : PUT_BACK;
  }
}
