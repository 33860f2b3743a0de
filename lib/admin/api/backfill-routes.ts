import { show } from '../../support/show.js';
import { MAX_BACKFILL_TICKS } from '../../task/backfill.js';
import type { BackfillRange } from '../../task/control-views.js';
import { json } from '../http/reply.js';
import { count, flag, required, time, timeInZone, type Values } from './parameters.js';
import { CHANGED, IF_VERSION, notBlank } from './preconditions.js';
import { route, type Route } from './route.js';
import { notFound } from './task-lookup.js';

const RANGE = {
  from: required(timeInZone('The start of the range, inclusive.')),
  to: required(timeInZone('The end of the range, inclusive. Not in the future.')),
  skipSucceeded: flag('Leaves out the ticks that history shows to have succeeded.'),
};

/** The routes that preview, queue and cancel runs of a task's past ticks. */
export const backfillRoutes: Route[] = [
  route('GET', ':name/backfill', {
    id: 'previewBackfill',
    summary: 'List the past ticks that a backfill would queue',
    query: RANGE,
    responses: { 200: ['The ticks, oldest first. Nothing was queued.', 'BackfillPreview'] },
    async handle({ engine, name, query }) {
      const preview = await engine.backfills.preview(name, rangeOf(query));
      if (preview === null) throw notFound(name);
      return json(preview);
    },
  }),
  route('POST', ':name/backfill', {
    id: 'queueBackfill',
    summary: "Run a task's past ticks, oldest first",
    query: { ...RANGE, ...IF_VERSION },
    responses: { 202: ['How many ticks were queued.', 'Count'], ...CHANGED },
    async handle({ engine, name, query, log }) {
      const count = await engine.backfills.queue(name, rangeOf(query), {
        ifVersion: query.ifVersion,
      });
      if (count === null) throw notFound(name);
      const range = `from ${show(query.from)} to ${show(query.to)}`;
      const skipping = query.skipSucceeded ? ', without those that succeeded' : '';
      log(`Queued a backfill of ${show(name)}: ${countTicks(count)} ${range}${skipping}`);
      return json({ count }, 202);
    },
  }),
  route('DELETE', ':name/backfill', {
    id: 'cancelBackfill',
    summary: "Drop the waiting ticks of a task's backfill; a run in progress finishes",
    query: {
      lastTick: notBlank(
        time(
          "The backfill's `lastTick` that you read. If it is another by now, nothing is dropped.",
        ),
      ),
      remaining: notBlank(
        count(
          'Its `remaining` that you read. If more are left by now, nothing is dropped.',
          MAX_BACKFILL_TICKS,
        ),
      ),
    },
    responses: {
      200: ['How many ticks were dropped.', 'Count'],
      409: ['With `lastTick` or `remaining`: other ticks were queued meanwhile.'],
    },
    async handle({ engine, name, query, log }) {
      const count = await engine.backfills.cancel(name, query);
      if (count === null) throw notFound(name);
      log(`Cancelled the backfill of ${show(name)}: ${countTicks(count)} dropped`);
      return json({ count });
    },
  }),
];

/** Leaves out `name`, which the query holds when the path has `-` in its place. */
function rangeOf({ from, to, skipSucceeded }: Values<typeof RANGE>): BackfillRange {
  return { from: from!, to: to!, skipSucceeded };
}

function countTicks(count: number): string {
  return `${count} ${count === 1 ? 'tick' : 'ticks'}`;
}
