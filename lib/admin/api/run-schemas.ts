import { RUN_STATUSES } from '../../inspection/run-filter.js';
import type { ProgressInfo } from '../../task/progress.js';
import type { RunError } from '../../task/run-record.js';
import type { RunInfo } from '../../task/run-views.js';
import type { Timeline, TimelineLane, TimelineMark } from '../../task/run/timeline.js';
import {
  boolean,
  integer,
  list,
  nullable,
  object,
  oneOf,
  optional,
  page,
  ref,
  string,
  time,
} from './json-schema.js';

/** The JSON Schemas of runs. */
export const runSchemas = {
  Run: object<RunInfo>({
    name: string,
    handler: nullable(string),
    status: oneOf(RUN_STATUSES),
    scheduledAt: time,
    lastScheduledAt: nullable(time),
    ticks: integer,
    attempt: integer,
    startedAt: nullable(time),
    finishedAt: nullable(time),
    durationMs: { ...nullable(integer), description: 'Null if nobody saw the run end.' },
    node: { ...nullable(string), description: 'Null for ticks that did not run.' },
    fencingToken: nullable(integer),
    error: optional(nullable(ref('RunError'))),
    aborted: { ...boolean, description: 'Whether it `failed` because an operator aborted it.' },
    progress: nullable(ref('Progress')),
  }),
  Progress: object<ProgressInfo>({
    done: nullable({ type: 'number' }),
    total: nullable({ type: 'number' }),
    message: nullable(string),
    reportedAt: time,
    expectedEndAt: nullable(time),
  }),
  RunError: object<RunError>({
    name: string,
    message: string,
    stack: optional(string),
    cause: optional(ref('RunError')),
  }),
  RunPage: page('Run'),
  Failures: object({ items: list(ref('Run')) }),
  Timeline: object<Timeline>({
    from: time,
    to: time,
    folded: { ...boolean, description: 'Whether each node has one lane for all of its tasks.' },
    lanes: list(ref('TimelineLane')),
  }),
  TimelineLane: object<TimelineLane>({
    node: nullable(string),
    handler: nullable(string),
    name: nullable(string),
    marks: list(ref('TimelineMark')),
  }),
  TimelineMark: object<TimelineMark>({
    status: oneOf(RUN_STATUSES),
    aborted: boolean,
    count: { ...integer, description: 'How many runs, or ticks that did not run.' },
    from: time,
    to: time,
    run: {
      ...nullable(object({ name: string, scheduledAt: time, finishedAt: nullable(time) })),
      description: 'Identifies the run, if the mark stands for only one.',
    },
  }),
};
