import { LATEST_FAILURES } from '../../inspection/failures.js';
import { RUN_STATUSES } from '../../inspection/run-filter.js';
import { json } from '../http/reply.js';
import { choices, flag, paging, string, time } from './parameters.js';
import { route, type Route } from './route.js';

const OVERLAP =
  'A lost run counts until its loss was noticed, and ticks that did not run by when they were due.';

/** The routes that read runs. */
export const runRoutes: Route[] = [
  route('GET', '-/runs', {
    id: 'listRuns',
    summary: 'List runs: those in progress, then the newest',
    query: {
      name: string("Only this task's runs."),
      handler: string("Only the runs of this handler's stored tasks."),
      node: string('Only the runs on the node with this `nodeId`.'),
      status: choices('Only runs with one of these statuses, as in `failed,lost`.', RUN_STATUSES),
      aborted: flag('Only the runs that an operator aborted, or with `false`, only the others.'),
      from: time(`Only runs that lasted until this time or later. ${OVERLAP}`),
      to: time('Only runs that started, or ticks that were due, at or before this time.'),
      since: time('Only runs that ended at or after this time, or have not ended.'),
      until: time('Only runs that ended before this time.'),
      ...paging,
    },
    responses: { 200: ['A page of runs.', 'RunPage'] },
    handle: async ({ engine, query: { from, to, ...filter } }) =>
      json(await engine.inspector.listRuns({ ...filter, during: { from, to } })),
  }),
  route('GET', '-/timeline', {
    id: 'getTimeline',
    summary: 'Get all runs that overlap a span, by node and task, summed up where they are dense',
    query: {
      name: string("Only this task's runs."),
      span: string('How far it reaches back from `to`, from `1s` to `31d`. Default `5m`.'),
      to: time("Its end. Default: the database's present time."),
    },
    responses: { 200: ['The timeline.', 'Timeline'] },
    handle: async ({ engine, query }) => json(await engine.timeline.read(query)),
  }),
  route('GET', '-/failures', {
    id: 'listFailures',
    summary: 'List the latest failed run and the latest lost run of each job or handler',
    responses: { 200: [`The newest ${LATEST_FAILURES}, without aborted runs.`, 'Failures'] },
    handle: async ({ engine }) => json({ items: await engine.failures.read() }),
  }),
];
