import { OUTCOMES } from '../../inspection/run-filter.js';
import { TASK_KINDS, TASK_STATES } from '../../inspection/task-filter.js';
import type { CalendarInfo } from '../../task/calendars/views.js';
import type { HoldInfo, LimitInfo } from '../../task/limits/views.js';
import { PRIORITIES } from '../../task/policy.js';
import type { ScheduleInfo } from '../../task/schedule/kind.js';
import type * as View from '../../task/views.js';
import { controlSchemas } from './control-schemas.js';
import {
  boolean,
  counts,
  day,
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
import { runSchemas } from './run-schemas.js';
import type { BackfillPreview, CalendarSummary, NextRuns } from './views.js';

export const DAY_MATCHES = ['or', 'and'] as const;

const nodeState = oneOf(['live', 'silent', 'dead']);

const limitRules = {
  concurrency: nullable(integer),
  rate: nullable(counts('max', 'perMs')),
};

/** The JSON Schemas of the API's request and response bodies. */
export const schemas = {
  Schedule: object<ScheduleInfo>({
    type: oneOf(['cron', 'every', 'fixedRate', 'fixedDelay', 'once', 'dependsOn', 'off']),
    description: string,
    cron: optional(string),
    timeZone: optional(string),
    dayMatch: optional(oneOf(DAY_MATCHES)),
    every: optional(
      object({
        days: optional(integer),
        weeks: optional(integer),
        months: optional(integer),
        years: optional(integer),
      }),
    ),
    periodMs: optional(integer),
    at: optional(time),
    dependsOn: optional(list(string)),
    startAt: optional(time),
    endAt: optional(time),
    times: optional(integer),
    calendar: optional(string),
    onHoliday: optional(oneOf(['skip', 'next', 'previous'])),
    businessDay: optional(integer),
  }),
  Task: object<View.TaskInfo & { recentRuns: unknown }>({
    name: string,
    version: string,
    kind: oneOf(TASK_KINDS),
    handler: nullable(string),
    payload: optional({ description: 'Any JSON. Left out of lists, and under `hidePayloads`.' }),
    state: oneOf(TASK_STATES),
    paused: boolean,
    schedule: ref('Schedule'),
    source: oneOf(['code', 'table']),
    codeSchedule: ref('Schedule'),
    scheduleError: nullable(string),
    policy: {
      ...object({ limit: optional(string), priority: optional(oneOf(PRIORITIES)) }),
      description:
        "A `TaskPolicy`: the call's, the handler's and the defaults. Durations are milliseconds.",
      additionalProperties: true,
    },
    policyComplete: {
      ...boolean,
      description: "False if no live node reports the handler's policy.",
    },
    limitKey: nullable(string),
    blockedBy: {
      description: 'The hold over its next run, or the limit that has no room for it.',
      anyOf: [
        object({ type: oneOf(['hold']), hold: ref('Hold') }),
        object({
          type: oneOf(['limit']),
          limit: string,
          key: { ...nullable(string), description: "Set if it is the key's share that is full." },
        }),
        { type: 'null' },
      ],
    },
    nextRunAt: nullable(time),
    waitingFor: list(object({ name: string, lastOutcome: nullable(oneOf(OUTCOMES)) })),
    backfill: nullable(object({ remaining: integer, nextTick: time, lastTick: time })),
    running: nullable(ref('Run')),
    lastRun: nullable(
      object({
        status: oneOf(OUTCOMES),
        finishedAt: time,
        errorMessage: nullable(string),
        aborted: boolean,
      }),
    ),
    lastSuccessAt: nullable(time),
    consecutiveFailures: integer,
    createdAt: time,
    recentRuns: optional(list(ref('Run'))),
  }),
  TaskPage: page('Task'),
  ...runSchemas,
  ...controlSchemas,
  Node: object<View.NodeInfo>({
    nodeId: string,
    state: nodeState,
    startedAt: time,
    seenAt: time,
    runsTasks: boolean,
    concurrency: integer,
    pools: { type: 'object', additionalProperties: integer },
    jobs: list(string),
    handlers: list(string),
    running: integer,
  }),
  NodeList: object({
    items: list(ref('Node')),
    dead: { ...list(ref('Node')), description: 'Those that died in the last hour.' },
  }),
  Overview: object<View.SchedulerOverview>({
    now: time,
    namespace: string,
    countLimit: { ...integer, description: 'A count that equals this means "at least".' },
    nodes: integer,
    tasks: counts('scheduled', 'due', 'running', 'paused', 'failed'),
    runs: counts(...OUTCOMES, 'skipped', 'missed'),
    aborted: {
      ...counts('tasks', 'runs'),
      description: 'Those of `tasks.failed` and `runs.failed` that an operator aborted.',
    },
  }),
  Health: object<View.SchedulerHealth>({
    node: object<View.SchedulerHealth['node']>({
      healthy: boolean,
      nodeId: string,
      loopAlive: boolean,
      databaseReachable: boolean,
    }),
    tasks: object<View.SchedulerHealth['tasks']>({
      healthy: boolean,
      problems: list(
        object<View.TaskProblem>({
          name: string,
          kind: nullable(oneOf(TASK_KINDS)),
          problem: oneOf([
            'overdue',
            'orphaned',
            'hung',
            'saturated',
            'failing',
            'invalid-schedule',
            'disagreement',
            'calendar',
          ]),
          message: string,
        }),
      ),
      truncated: boolean,
    }),
    cluster: object<View.SchedulerHealth['cluster']>({
      healthy: boolean,
      since: { ...time, description: 'Deaths and losses before this time are left out.' },
      nodes: list(object({ nodeId: string, state: nodeState, seenAt: time })),
      lostRuns: integer,
    }),
    holds: list(ref('Hold')),
  }),
  Limit: object<LimitInfo>({
    name: string,
    ...limitRules,
    perKey: object<LimitInfo['perKey']>(limitRules),
    nodes: { ...list(string), description: 'The live nodes that know it.' },
    disagreeing: { ...list(string), description: 'Those of them with other numbers.' },
    running: { ...integer, description: 'The slots in use.' },
    started: { ...nullable(integer), description: 'The starts within the last `rate.perMs`.' },
    waiting: { ...integer, description: 'The due tasks that have not started.' },
    countLimit: { ...integer, description: 'A `waiting` that equals this means "at least".' },
    oldestDueAt: nullable(time),
    held: { ...boolean, description: 'By a hold of this limit or of everything.' },
  }),
  LimitList: object({ items: list(ref('Limit')) }),
  Hold: object<HoldInfo>({
    version: string,
    handler: { ...nullable(string), description: 'A handler or a declared job.' },
    limit: { ...nullable(string), description: 'If this is null too, everything is held.' },
    since: time,
    until: nullable(time),
    reason: nullable(string),
    by: { ...string, description: 'Who set it.' },
    ignoredBy: { ...list(string), description: 'The live nodes whose release has no holds.' },
  }),
  HoldList: object({ items: list(ref('Hold')) }),
  HoldRequest: {
    ...object({
      everything: optional({ ...boolean, enum: [true] }),
      handler: optional({ ...string, description: 'A handler or a declared job.' }),
      limit: optional(string),
      until: optional({
        description: "A time, or a delay on the database's clock. Default: until it is released.",
        anyOf: [
          time,
          object({ delay: { type: ['string', 'number'], examples: ['15m'] } }),
          { type: 'null' },
        ],
      }),
      reason: optional(nullable(string)),
    }),
    oneOf: ['everything', 'handler', 'limit'].map((key) => ({ required: [key] })),
    additionalProperties: false,
  },
  Released: object({ handler: nullable(string), limit: nullable(string), released: boolean }),
  CronPreview: object({
    cronExpression: string,
    timeZone: string,
    description: string,
    warning: nullable(string),
    nextRuns: list(time),
  }),
  NextRuns: object<NextRuns>({
    schedule: ref('Schedule'),
    timeZone: string,
    warning: nullable(string),
    nextRuns: list(time),
  }),
  BackfillPreview: object<BackfillPreview>({ timeZone: string, ticks: list(time) }),
  Calendar: object<CalendarInfo>({
    name: string,
    weekend: list(string),
    holidays: { ...list(day), description: 'Those in force, sorted.' },
    workdays: { ...list(day), description: 'The weekend days that are worked.' },
    overrides: { ...list(object({ day, working: boolean })), description: "The operators' rows." },
    errors: { ...list(string), description: 'Why rows of the calendar table are ignored.' },
  }),
  CalendarSummary: object<CalendarSummary>({
    name: string,
    weekend: list(string),
    lastHoliday: nullable(day),
    counts: counts('holidays', 'workdays', 'overrides', 'errors'),
  }),
  CalendarList: object({ items: list(ref('CalendarSummary')) }),
  CalendarUpdate: {
    ...object({
      days: {
        type: 'object',
        description:
          "For each day, such as `2030-01-31`: false is a holiday, true a working day, and null returns to the app's calendar. Other days stay as they are.",
        minProperties: 1,
        additionalProperties: nullable(boolean),
      },
    }),
    additionalProperties: false,
  },
  UpdatedCalendar: {
    ...nullable(ref('Calendar')),
    description: "Null if the calendar had only operators' rows, and its last was removed.",
  },
  Count: counts('count'),
  OpenApi: { type: 'object' },
  Error: object({
    statusCode: integer,
    error: optional(string),
    message: string,
    name: optional(string),
    status: optional(oneOf(['running', 'failed', 'lost', 'skipped', 'timeout'])),
  }),
};

export type SchemaName = keyof typeof schemas;
