import { RUN_STATUSES } from '../../inspection/run-filter.js';
import { json } from '../http/reply.js';
import { choice, paging, string, time } from './parameters.js';
import { route, type Route } from './route.js';

/** The routes that read runs. */
export const runRoutes: Route[] = [
  route('GET', '-/runs', {
    id: 'listRuns',
    summary: 'List runs: those in progress, then the newest',
    query: {
      name: string("Only this task's runs."),
      status: choice('Only runs with this status.', RUN_STATUSES),
      since: time('Only runs that ended at or after this time, or have not ended.'),
      until: time('Only runs that ended before this time.'),
      ...paging,
    },
    responses: { 200: ['A page of runs.', 'RunPage'] },
    handle: async ({ engine, query }) => json(await engine.inspector.listRuns(query)),
  }),
];
