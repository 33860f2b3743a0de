import { ConflictException } from '@nestjs/common';
import { checkingTask } from '../../support/errors.js';
import { show } from '../../support/show.js';
import { checkKeys } from '../../support/validation.js';
import type { ScheduleUpdate } from '../../task/control-views.js';
import { checkDuration } from '../../time/duration.js';
import { type Reply, failure, json } from '../http/reply.js';
import { previewCount, stringOrNull } from './parameters.js';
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
    body: 'ScheduleUpdate',
    responses: TASK,
    async handle(call) {
      const { engine, name } = call;
      const update = checkingTask(name, () => parseUpdate(call.body));
      if (!(await engine.controls.updateSchedule(name, update))) throw notFound(name);
      const changes = Object.entries(update).map(([key, value]) => `${key} ${show(value)}`);
      call.log(`Changed the schedule of ${show(name)} to ${changes.join(', ')}`);
      return showTask(call);
    },
  }),
  route('DELETE', ':name', {
    id: 'cancelTask',
    summary: 'Cancel a task; a run in progress finishes',
    responses: {
      200: ['It is cancelled.', 'Cancelled'],
      409: ['A live node declares it in its code; pause it instead.'],
    },
    async handle({ engine, name, log }) {
      if (!(await engine.tasks.cancel(name))) throw notFound(name);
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
    responses: TASK,
    handle: (call) => control(call, 'resetSchedule', 'Reset the schedule of'),
  }),
  route('POST', ':name/abort', {
    id: 'abortRun',
    summary: 'Abort the signal of the run in progress',
    responses: { 202: ['The run is asked to stop.', 'Aborting'], 409: ['It is not running.'] },
    async handle(call) {
      const { engine, name } = call;
      if (!(await engine.controls.abortRun(name))) {
        await findTask(call);
        throw new ConflictException(`Task ${show(name)} is not running`);
      }
      call.log(`Aborted the run of ${show(name)}`);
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
    },
    responses: {
      200: ['With `wait`: the run succeeded.', 'RunAnswer'],
      202: ['Without `wait`: the run is queued.', 'RunAnswer'],
      409: ['Without `wait`: a run is in progress, so none was queued.'],
      424: ['With `wait`: the run failed, was lost or was skipped.'],
      504: ['With `wait`: the run has not ended yet. It goes on.'],
    },
    handle: (call) => (call.query.wait ? runAndWait(call, call.query.wait) : queueRun(call)),
  }),
];

async function control(
  call: RouteRequest,
  method: 'pause' | 'resume' | 'resetSchedule',
  logVerb: string,
): Promise<Reply> {
  if (!(await call.engine.controls[method](call.name))) throw notFound(call.name);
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

async function queueRun({ engine, name, log }: RouteRequest): Promise<Reply> {
  const status = await engine.controls.runNow(name);
  if (status === 'not-found') throw notFound(name);
  if (status === 'running') {
    return failure(409, `Task ${show(name)} is running already`, { name, status });
  }
  log(`Asked for a run of ${show(name)}`);
  return json({ name, status }, 202);
}

async function runAndWait(call: RouteRequest, timeout: number): Promise<Reply> {
  const { engine, name, signal } = call;
  // The request is logged before the wait, because the run goes ahead even if the client disconnects.
  if ((await findTask(call)).state === 'done') throw notFound(name);
  call.log(`Asked for a run of ${show(name)}`);
  const { status, errorMessage } = await engine.runAndWait(name, { timeout, signal });
  if (status === 'not-found') throw notFound(name);
  if (status === 'succeeded') return json({ name, status });
  const subject = `The run of ${show(name)}`;
  if (status === 'timeout') return failure(504, `${subject} has not ended yet`, { name, status });
  const ending = status === 'failed' ? 'failed' : `was ${status}`;
  const cause = errorMessage === null ? '' : `: ${errorMessage}`;
  return failure(424, `${subject} ${ending}${cause}`, { name, status });
}
