// Lays out groups of runs as a timeline: a lane for each node and task, with marks that do not hide each other.
import { dateOrNull } from './run-info.js';
import type { RunInfo, RunStatus } from '../run-views.js';

/** All runs that overlap a span. */
export interface Timeline {
  from: Date;
  to: Date;
  /** Whether each node has one lane for all of its tasks, because there are too many to draw apart. */
  folded: boolean;
  lanes: TimelineLane[];
}

/** What one node ran of one handler, or of one task that has none. */
export interface TimelineLane {
  /** Null for ticks that did not run. */
  node: string | null;
  /** Both `handler` and `name` are null in a timeline that is `folded`. */
  handler: string | null;
  name: string | null;
  marks: TimelineMark[];
}

/** One run, or several of one status that are too close to be drawn apart. */
export interface TimelineMark extends Pick<RunInfo, 'status' | 'aborted'> {
  /** How many runs it stands for, or how many ticks that did not run. */
  count: number;
  /** The first start or due time. It may lie before the span. */
  from: Date;
  /** The last end or due time, when a loss was noticed, or the present for a run in progress. */
  to: Date;
  /** What identifies the entry of `listRuns`, if the mark stands for only one. */
  run: Pick<RunInfo, 'name' | 'scheduledAt' | 'finishedAt'> | null;
}

/** Runs of one lane and status that start, and end, at about the same time. */
export interface RunGroup extends Readonly<Omit<TimelineLane, 'marks'>> {
  readonly status: RunStatus;
  readonly aborted: boolean;
  readonly count: number;
  readonly firstStart: number;
  readonly firstEnd: number;
  readonly lastEnd: number;
  readonly run: { name: string; scheduledAt: number; finishedAt: number | null } | null;
}

const MAX_LANES = 300;
const MAX_MARKS = 5000;
/** A dense lane gets a mark for each slice of time, so that the counts show when it was busiest. */
const STEPS_IN_SLICE = 10;

/** Returns the lanes. `step` is the time below which two marks cannot be told apart. */
export function layOut(
  groups: readonly RunGroup[],
  step: number,
): Pick<Timeline, 'folded' | 'lanes'> {
  if (groups.every(({ handler, name }) => (handler ?? name) !== null)) {
    const lanes = lanesOf(groups, step);
    const marks = lanes.reduce((sum, lane) => sum + lane.marks.length, 0);
    if (lanes.length <= MAX_LANES && marks <= MAX_MARKS) return { folded: false, lanes };
  }
  const byNode = groups.map((group) => ({ ...group, handler: null, name: null }));
  return { folded: true, lanes: lanesOf(byNode, step) };
}

function lanesOf(groups: readonly RunGroup[], step: number): TimelineLane[] {
  const inOrder = groups.toSorted((a, b) => a.firstStart - b.firstStart);
  return splitBy(inOrder, ({ node, handler, name }) => [node, handler, name]).map((lane) => {
    const { node, handler, name } = lane[0]!;
    const byStatus = splitBy(lane, ({ status, aborted }) => [status, aborted]);
    return { node, handler, name, marks: byStatus.flatMap((it) => merge(it, step)).map(markOf) };
  });
}

function merge(groups: readonly RunGroup[], step: number): RunGroup[] {
  const merged: RunGroup[] = [];
  for (const group of groups) {
    const last = merged.at(-1);
    if (!last || !belongsTo(last, group, step)) {
      merged.push(group);
      continue;
    }
    const lastEnd = Math.max(last.lastEnd, group.lastEnd);
    merged[merged.length - 1] = { ...last, count: last.count + group.count, lastEnd, run: null };
  }
  return merged;
}

/** Whether `next` joins the mark before it. Long runs that only follow each other stay apart. */
function belongsTo(mark: RunGroup, next: RunGroup, step: number): boolean {
  const gap = next.firstStart - mark.lastEnd;
  if (gap <= -step) return true;
  if (gap >= step) return false;
  // The next mark could cover all of a narrow one, so what begins just before a slice joins that slice.
  const wideAt = mark.firstStart + 2 * step;
  if (mark.lastEnd < wideAt) return true;
  const sliceOf = (time: number): number => Math.floor(time / (step * STEPS_IN_SLICE));
  return mark.run === null && sliceOf(next.firstStart) <= sliceOf(wideAt);
}

function markOf({ status, aborted, count, firstStart, lastEnd, run }: RunGroup): TimelineMark {
  return {
    status,
    aborted,
    count,
    from: new Date(firstStart),
    to: new Date(lastEnd),
    run: run && {
      name: run.name,
      scheduledAt: new Date(run.scheduledAt),
      finishedAt: dateOrNull(run.finishedAt),
    },
  };
}

function splitBy(groups: readonly RunGroup[], keyOf: (group: RunGroup) => unknown[]): RunGroup[][] {
  const parts = new Map<string, RunGroup[]>();
  for (const group of groups) {
    const key = JSON.stringify(keyOf(group));
    if (!parts.get(key)?.push(group)) parts.set(key, [group]);
  }
  return [...parts.values()];
}
