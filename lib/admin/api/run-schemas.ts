import { RUN_STATUSES } from '../../inspection/run-filter.js';
import type { ProgressInfo } from '../../task/progress.js';
import type { RunError } from '../../task/run-record.js';
import type { RunInfo } from '../../task/run-views.js';
import {
  boolean,
  integer,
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
    durationMs: nullable(integer),
    node: nullable(string),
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
};
