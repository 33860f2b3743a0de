import type { Runtime } from '../runtime/runtime.js';
import { changeHold } from '../store/queries/holds.js';
import { readNodes } from '../store/queries/nodes.js';
import { readQueueDueTimes } from '../store/queries/queues.js';
import { readNow, readTasks } from '../store/queries/tasks.js';
import { checking, ConflictError, InvalidTaskError, orElse, showSome } from '../support/errors.js';
import { show } from '../support/show.js';
import { checkKeys, checkName } from '../support/validation.js';
import type { Precondition } from '../task/control-views.js';
import { type Hold, isInForce, released, withHold } from '../task/hold.js';
import { checkKnownLimit } from '../task/limits/limit.js';
import type { HoldInfo, HoldRequest, HoldScope } from '../task/limits/views.js';
import { type ClusterNode, declarationOf } from '../task/nodes/cluster-node.js';
import { holdInfoOf } from '../task/nodes/hold-info.js';
import { parseQueue } from '../task/queue.js';
import { versionOfHold } from '../task/version.js';
import { parseTime } from '../time/date-time.js';
import { checkDuration, parseDuration } from '../time/duration.js';
import { parsePrecondition } from './precondition.js';

type Scope = Pick<Hold, 'handler' | 'limit'>;

type ParsedRequest = Omit<Hold, 'since' | 'until'> & { until: number | { delay: number } | null };

const CANNOT_HOLD = 'Cannot hold';
const SCOPE_KEYS = ['handler', 'limit'];
const MAX_REASON_LENGTH = 500;

/** Sets and releases holds. Neither joins the caller's transaction: a handler that holds its limit then throws. */
export class HoldControls {
  constructor(
    private readonly parts: Pick<
      Runtime,
      'settings' | 'database' | 'catalog' | 'holds' | 'reporter'
    >,
  ) {}

  /** Stores a hold. No claim that begins afterwards takes a task in its scope. */
  async hold(request: HoldRequest = {}): Promise<HoldInfo> {
    const { settings, database, reporter } = this.parts;
    const { until, ...wanted } = checking(CANNOT_HOLD, () =>
      parseRequest(request, settings.nodeId),
    );
    const { live } = await readNodes(database.reads);
    await this.checkScope(wanted, live);
    if (typeof until === 'number') refusePast(until, await readNow(database.reads));
    const { before, after } = await this.change(wanted, (present, since) =>
      withHold(present, { ...wanted, since, until: endOf(until, since) }),
    );
    const info = holdInfoOf(after!, live);
    // Each of many runs may extend one hold, so only its beginning is logged.
    const hasBegun = after!.since !== before?.since && isInForce(after!, after!.since);
    if (hasBegun) reporter.logger.warn(describeHold(info));
    return info;
  }

  /** Ends the hold of exactly this scope. Returns false if none is in force. */
  async release(given: HoldScope = {}, precondition?: Precondition): Promise<boolean> {
    const scope = checking('Cannot release', () =>
      parseScope(checkKeys(given, SCOPE_KEYS, 'the scope')),
    );
    const version = checking('Cannot release', () => parsePrecondition(precondition));
    const isMeant = (hold: Hold): boolean =>
      version === undefined || versionOfHold(hold) === version;
    const { before, after } = await this.change(scope, (hold, now) => {
      if (hold === undefined || !isInForce(hold, now)) return hold;
      if (isMeant(hold)) return released(hold, now);
      throw new ConflictError(
        `Cannot release: ${show(hold.by)} has set the hold of ${describeScope(scope)} anew meanwhile, so it stays`,
      );
    });
    if (after === before) return false;
    this.parts.reporter.logger.log(`Released the hold of ${describeScope(scope)}`);
    return true;
  }

  private async change(
    scope: Scope,
    decide: Parameters<typeof changeHold>[2],
  ): ReturnType<typeof changeHold> {
    const { database, holds, reporter } = this.parts;
    const changeApart = async (): ReturnType<typeof changeHold> => {
      const changed = await changeHold(database.apart, scope, decide);
      // The change is stored, so a failure here only leaves it to this node's next poll.
      await holds.refresh().catch(() => {});
      return changed;
    };
    const { store, isOpen } = database.targetOf();
    if (!store.dialect.driver.hasOneConnection || !isOpen()) return changeApart();
    // On SQLite no statement can pass the caller's transaction, which may roll back. So the change is
    // made in it, and again once it has ended, ahead of this node's next claim.
    const changed = await changeHold(store, scope, decide);
    changeApart().catch(reporter.unexpected);
    return changed;
  }

  /** A misspelled name would hold nothing. Stored tasks count too, since all their nodes may be down. */
  private async checkScope({ handler, limit }: Scope, live: readonly ClusterNode[]): Promise<void> {
    const { settings, database, catalog } = this.parts;
    const limits = [settings, ...live].flatMap((it) => Object.keys(it.limits ?? {}));
    const isKnown =
      handler === null
        ? limit === null || limits.includes(limit)
        : catalog.handlers.has(handler) ||
          catalog.jobs.has(handler) ||
          live.some((node) => node.handlers.includes(handler) || declarationOf(node, handler));
    if (isKnown) return;
    const queues = [...(await readQueueDueTimes(database.reads)).keys()].map(parseQueue);
    if (handler === null) {
      const known = new Set([...limits, ...queues.flatMap((queue) => queue.limit ?? [])]);
      return checking(CANNOT_HOLD, () => checkKnownLimit(limit!, [...known]));
    }
    const job = (await readTasks(database.reads, [handler])).tasks.get(handler);
    if (job?.kind === 'declared' || queues.some((queue) => queue.handler === handler)) return;
    throw new InvalidTaskError(
      `${CANNOT_HOLD}: unknown handler ${show(handler)}; no node has a handler or a job of that name`,
    );
  }
}

function parseRequest(request: unknown, nodeId: string): ParsedRequest {
  const given = checkKeys(request, [...SCOPE_KEYS, 'until', 'reason', 'by'], 'the hold');
  const reason = typeof given.reason === 'string' ? given.reason.trim() || null : given.reason;
  return {
    ...parseScope(given),
    until: parseUntil(given.until),
    reason: reason == null ? null : checkName(reason, 'reason', MAX_REASON_LENGTH),
    by: checkName(given.by ?? nodeId, 'name in by'),
  };
}

function parseUntil(until: unknown): ParsedRequest['until'] {
  if (until == null) return null;
  if (typeof until === 'object' && 'delay' in until) {
    return { delay: checkDuration(checkKeys(until, ['delay'], 'until').delay, 'until.delay') };
  }
  if (
    typeof until === 'number' ||
    (typeof until === 'string' && orElse(() => parseDuration(until) >= 0, false))
  ) {
    throw new Error(
      `invalid until ${show(until)}: give a Date or, for a duration, { delay: ${show(until)} }`,
    );
  }
  const time = parseTime(until, 'until', 'start');
  if (typeof time === 'number') return time;
  throw new Error(`invalid until ${show(until)}: it needs an offset, such as Z or +01:00`);
}

function refusePast(until: number, now: number): void {
  if (until > now) return;
  const [end, time] = [until, now].map((it) => new Date(it).toISOString());
  throw new InvalidTaskError(
    `${CANNOT_HOLD}: until ${end} is in the past; the database's time is ${time}`,
  );
}

function endOf(until: ParsedRequest['until'], now: number): number | null {
  return until === null || typeof until === 'number' ? until : now + until.delay;
}

/** Null is taken as absent, so that a listed hold's scope can be passed to `release`. */
function parseScope({ handler, limit }: Record<string, unknown>): Scope {
  if (handler != null && limit != null) {
    throw new Error('give a handler or a limit, not both; each has a hold of its own');
  }
  return {
    handler: handler == null ? null : checkName(handler, 'handler'),
    limit: limit == null ? null : checkName(limit, 'limit'),
  };
}

function describeScope({ handler, limit }: Scope): string {
  if (handler !== null) return `the handler ${show(handler)}`;
  return limit === null ? 'all tasks' : `the limit ${show(limit)}`;
}

function describeHold(hold: HoldInfo): string {
  const { by, until, reason, ignoredBy } = hold;
  const what = `${show(by)} holds ${describeScope(hold)} until ${until?.toISOString() ?? 'it is released'}`;
  const ignored = `. These nodes are of an older release, and ignore holds: ${showSome(ignoredBy)}`;
  return `${what}${reason === null ? '' : `: ${show(reason)}`}${ignoredBy.length > 0 ? ignored : ''}`;
}
