import { readNow } from '../store/queries/tasks.js';
import type { HistoryQuery } from '../store/reports/history.js';
import { readChecksums, readGroups } from '../store/reports/history-groups.js';
import { readClaimed } from '../store/reports/running.js';
import type { Store } from '../store/store.js';
import type { RunInfo } from '../task/run-views.js';
import { layOut, type RunGroup, type Timeline } from '../task/run/timeline.js';
import { HistoryCache } from './history-cache.js';
import { parseTimelineRequest, type TimelineRequest } from './run-filter.js';
import { runsOf } from './running.js';

/** The resolution. On a laptop a step is as wide as the narrowest mark. */
const STEPS_IN_SPAN = 240;
const STEPS_IN_PART = 10;
/** The most groups that one statement returns for single tasks. Beyond that, tasks are summed up by node. */
const MAX_GROUPS = 2000;

interface Span {
  readonly from: number;
  readonly to: number;
}

/** Sums up all runs of a span. A dense span is read in parts, most of which the next request finds cached. */
export class TimelineReader {
  private readonly cache = new HistoryCache<RunGroup[]>();

  constructor(private readonly store: Store) {}

  async read(request: TimelineRequest): Promise<Timeline> {
    const { name, span, to: end } = parseTimelineRequest(request);
    const now = await readNow(this.store);
    const to = end ?? now;
    const during = { from: to - span, to };
    const step = Math.ceil(span / STEPS_IN_SPAN);
    // The claims are read first, so that a run which ends meanwhile is not left out.
    const names = name === undefined ? undefined : [name];
    const inProgress = await runsOf(this.store, await readClaimed(this.store, { names, during }));
    const ended = await this.readEnded(name, during, step);
    const recorded = new Set(ended.map(keyOf));
    const running = inProgress
      .map((run) => groupOf(run, now))
      .filter((group) => !recorded.has(keyOf(group)));
    const layout = layOut([...ended, ...running], step);
    return { from: new Date(during.from), to: new Date(to), ...layout };
  }

  private async readEnded(
    name: string | undefined,
    during: Span,
    step: number,
  ): Promise<RunGroup[]> {
    const size = step * STEPS_IN_PART;
    const parts = partsOf(during, size).map((part) => ({ ...part, name }));
    const checksums = await readChecksums(this.store, parts);
    const total = checksums.reduce((sum, { count }) => sum + count, 0);
    if (total <= MAX_GROUPS) return this.readGroups({ name, during }, step);

    const found = [await this.readGroups({ name, during, since: during.to + 1 }, step)];
    for (const [index, part] of parts.entries()) {
      const read = (): Promise<RunGroup[]> => this.readGroups(part, step);
      // The first and the last part are cut off by the span, and so differ in the next request.
      const isWhole = part.until - part.since === size;
      const groups = await (isWhole ? this.cache.get(part, checksums[index]!, read) : read());
      // Ticks that were recorded in this part may have been due before the span.
      const inside = groups.filter(({ lastEnd }) => lastEnd >= during.from);
      const isExact = inside.every(({ firstEnd }) => firstEnd >= during.from);
      found.push(isExact ? inside : await this.readGroups({ ...part, during }, step));
    }
    return found.flat();
  }

  private async readGroups(query: HistoryQuery, step: number): Promise<RunGroup[]> {
    const groups = await readGroups(this.store, query, {
      step,
      byTask: true,
      limit: MAX_GROUPS + 1,
    });
    if (groups.length <= MAX_GROUPS) return groups;
    return readGroups(this.store, query, { step, byTask: false });
  }
}

/** Cuts a span at the multiples of `size`, so that a span which moves keeps its inner parts. */
function partsOf({ from, to }: Span, size: number): { since: number; until: number }[] {
  const parts = [];
  for (let start = Math.floor(from / size) * size; start <= to; start += size) {
    parts.push({ since: Math.max(start, from), until: Math.min(start + size, to + 1) });
  }
  return parts;
}

function groupOf({ node, handler, name, scheduledAt, startedAt }: RunInfo, now: number): RunGroup {
  const firstStart = startedAt?.getTime() ?? now;
  const end = Math.max(firstStart, now);
  return {
    node,
    handler,
    name: handler === null ? name : null,
    status: 'running',
    aborted: false,
    count: 1,
    firstStart,
    firstEnd: end,
    lastEnd: end,
    run: { name, scheduledAt: scheduledAt.getTime(), finishedAt: null },
  };
}

/** Is the same for a run in progress, and for its record once it has ended. */
function keyOf({ firstStart, run }: RunGroup): string {
  return `${firstStart} ${run?.scheduledAt} ${run?.name}`;
}
