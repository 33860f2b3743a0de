import { ConflictException } from '@nestjs/common';
import { checkingTask } from '../../support/errors.js';
import { show } from '../../support/show.js';
import { checkKeys } from '../../support/validation.js';
import type { Precondition, ScheduleUpdate } from '../../task/control-views.js';
import { checkDuration } from '../../time/duration.js';
import { type Reply, failure, json } from '../http/reply.js';
import { count, previewCount, stringOrNull, time } from './parameters.js';
import { CHANGED, IF_VERSION, notBlank } from './preconditions.js';
import { type RouteRequest, route, type Route } from './route.js';
import { findTask, notFound, zoneOf } from './task-lookup.js';

const DEFAULT_WAIT_MS = 3_600_000;
const TASK: Route['responses'] = { 200: ['The task as it is now.', 'Task'] };

/** The routes that read or change a single task. */
export const taskRoutes: Route[] = [
  route('GET', ':name', {
    id: 'getTask',
    summary: 'Get a task',
    responses: TASK,
    handle: showTask,
  }),
  route('PUT', ':name', {
    id: 'updateSchedule',
    summary: "Change a task's cron, zone or pause in the schedule table",
    query: IF_VERSION,
    body: 'ScheduleUpdate',
    responses: { ...TASK, ...CHANGED },
    async handle(call) {
      const { engine, name } = call;
      const update = checkingTask(name, () => parseUpdate(call.body));
      if (!(await engine.controls.updateSchedule(name, update, preconditionOf(call))))
        throw notFound(name);
      const changes = Object.entries(update).map(([key, value]) => `${key} ${show(value)}`);
      call.log(`Changed the schedule of ${show(name)} to ${changes.join(', ')}`);
      return showTask(call);
    },
  }),
  route('DELETE', ':name', {
    id: 'cancelTask',
    summary: 'Cancel a task; a run in progress finishes',
    query: IF_VERSION,
    responses: {
      200: ['It is cancelled.', 'Cancelled'],
      409: [
        'A live node declares it in its code; pause it instead. With `ifVersion`: it has changed meanwhile.',
      ],
    },
    async handle(call) {
      const { engine, name, log } = call;
      if (!(await engine.tasks.cancel(name, {}, preconditionOf(call)))) throw notFound(name);
      log(`Cancelled ${show(name)}`);
      return json({ name, cancelled: true });
    },
  }),
  // `:name/preview` would clash with `-/preview` when the name is in the query.
  route('GET', ':name/next-runs', {
    id: 'previewTask',
    summary: "Get a task's next ticks, as they are or as they would be after an edit",
    query: {
      cronExpression: stringOrNull("A cron to try. Empty tries the code's schedule."),
      timeZone: stringOrNull("A zone to try. Empty tries the code's zone."),
      count: previewCount,
    },
    responses: {
      200: ['The ticks, within its bounds and calendar. A pause is ignored.', 'NextRuns'],
    },
    async handle(call) {
      const { engine, name, query } = call;
      const { cronExpression, timeZone, count } = query;
      const preview = await engine.inspector.previewTask(name, { cronExpression, timeZone, count });
      if (!preview) throw notFound(name);
      return json({ ...preview, timeZone: zoneOf(call, preview.schedule) });
    },
  }),
  route('POST', ':name/pause', {
    id: 'pauseTask',
    summary: 'Pause a task',
    responses: TASK,
    handle: (call) => control(call, 'pause', 'Paused'),
  }),
  route('POST', ':name/resume', {
    id: 'resumeTask',
    summary: 'Resume a task, skipping the ticks of its pause',
    responses: TASK,
    handle: (call) => control(call, 'resume', 'Resumed'),
  }),
  route('POST', ':name/reset', {
    id: 'resetSchedule',
    summary: "Return to the code's schedule; a pause stays",
    query: IF_VERSION,
    responses: { ...TASK, ...CHANGED },
    handle: (call) => control(call, 'resetSchedule', 'Reset the schedule of', preconditionOf(call)),
  }),
  route('POST', ':name/abort', {
    id: 'abortRun',
    summary: 'Abort the signal of the run in progress',
    query: {
      fencingToken: notBlank(
        count(
          'Aborts only the run with this token. Default: every run in progress.',
          Number.MAX_SAFE_INTEGER,
        ),
      ),
      scheduledAt: notBlank(
        time('Aborts only a run for this time. Overlapping runs can share a token.'),
      ),
    },
    responses: {
      202: ['The run is asked to stop.', 'Aborting'],
      409: ['It is not running, or the run that the query names is not.'],
    },
    async handle(call) {
      const { engine, name } = call;
      const { fencingToken, scheduledAt } = call.query;
      const which =
        (scheduledAt ? ` for ${scheduledAt.toISOString()}` : '') +
        (fencingToken ? ` with the fencing token ${fencingToken}` : '');
      if (!(await engine.controls.abortRun(name, { fencingToken, scheduledAt }))) {
        await findTask(call);
        throw new ConflictException(`Task ${show(name)} is not running${which}`);
      }
      call.log(`Aborted the run of ${show(name)}${which}`);
      return json({ name, aborting: true }, 202);
    },
  }),
  route('POST', ':name/run', {
    id: 'runNow',
    summary: 'Run a task now, even while it is paused',
    query: {
      wait: {
        description:
          'Waits for the outcome: a duration such as `90s`, or `true` for an hour. If a run is in progress, waits for that one.',
        schema: { type: 'string' },
        parse: parseWait,
      },
      ...IF_VERSION,
    },
    responses: {
      200: ['With `wait`: the run succeeded.', 'RunAnswer'],
      202: ['Without `wait`: the run is queued.', 'RunAnswer'],
      409: [
        'Without `wait`: a run is in progress, so none was queued. With `ifVersion`: the task has changed meanwhile.',
      ],
      424: ['With `wait`: the run failed, was lost or was skipped.'],
      504: ['With `wait`: the run has not ended yet. It goes on.'],
    },
    handle: (call) => (call.query.wait ? runAndWait(call, call.query.wait) : queueRun(call)),
  }),
];

/** Leaves out the query's other parameters, which the engine would refuse. */
function preconditionOf({ query }: RouteRequest<Precondition>): Precondition {
  return { ifVersion: query.ifVersion };
}

async function control(
  call: RouteRequest,
  method: 'pause' | 'resume' | 'resetSchedule',
  logVerb: string,
  precondition?: Precondition,
): Promise<Reply> {
  if (!(await call.engine.controls[method](call.name, precondition))) throw notFound(call.name);
  call.log(`${logVerb} ${show(call.name)}`);
  return showTask(call);
}

async function showTask(call: RouteRequest): Promise<Reply> {
  const task = await findTask(call);
  return json(call.config.hidePayloads ? { ...task, payload: undefined } : task);
}

/** Adds two rules to those of `updateSchedule`: the body is not empty, and the cron is not blank. */
function parseUpdate(body: unknown): ScheduleUpdate {
  const keys = ['cronExpression', 'timeZone', 'enabled'];
  const given = checkKeys(body, keys, 'the body');
  if (Object.keys(given).length === 0) throw new Error(`the body needs one of ${keys.join(', ')}`);
  for (const key of ['cronExpression', 'timeZone']) {
    const value = given[key];
    if (value != null && typeof value !== 'string') {
      throw new Error(`${key} must be a string or null, got ${show(value)}`);
    }
  }
  if ((given.cronExpression as string | null | undefined)?.trim() === '') {
    throw new Error("cronExpression is blank; null returns to the code's schedule");
  }
  return given;
}

function parseWait(text: string, key: string): number | undefined {
  const typed = text.trim().toLowerCase();
  if (typed === 'false') return undefined;
  if (typed === '' || typed === 'true') return DEFAULT_WAIT_MS;
  if (/^\d+$/.test(typed)) throw new Error(`${key} needs a unit, as in ${typed}s or ${typed}ms`);
  return checkDuration(text, key, 1);
}

async function queueRun(call: RouteRequest<Precondition>): Promise<Reply> {
  const { engine, name, log } = call;
  const status = await engine.controls.runNow(name, preconditionOf(call));
  if (status === 'not-found') throw notFound(name);
  if (status === 'running') {
    return failure(409, `Task ${show(name)} is running already`, { name, status });
  }
  log(`Asked for a run of ${show(name)}`);
  return json({ name, status }, 202);
}

async function runAndWait(call: RouteRequest<Precondition>, timeout: number): Promise<Reply> {
  const { engine, name, signal } = call;
  // The request is logged before the wait, because the run goes ahead even if the client disconnects.
  if ((await findTask(call)).state === 'done') throw notFound(name);
  call.log(`Asked for a run of ${show(name)}`);
  const { status, errorMessage } = await engine.runAndWait(name, {
    timeout,
    signal,
    ...preconditionOf(call),
  });
  if (status === 'not-found') throw notFound(name);
  if (status === 'succeeded') return json({ name, status });
  const subject = `The run of ${show(name)}`;
  if (status === 'timeout') return failure(504, `${subject} has not ended yet`, { name, status });
  const ending = status === 'failed' ? 'failed' : `was ${status}`;
  const cause = errorMessage === null ? '' : `: ${errorMessage}`;
  return failure(424, `${subject} ${ending}${cause}`, { name, status });
}
