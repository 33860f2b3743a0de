import { json } from '../http/reply.js';
import { backfillRoutes } from './backfill-routes.js';
import { calendarRoutes } from './calendar-routes.js';
import { clusterRoutes } from './cluster-routes.js';
import { limitRoutes } from './limit-routes.js';
import { describeApi } from './openapi.js';
import { type Route, route } from './route.js';
import { runRoutes } from './run-routes.js';
import { taskRoutes } from './task-routes.js';

export const apiRoutes: Route[] = [
  ...clusterRoutes,
  ...runRoutes,
  ...calendarRoutes,
  ...limitRoutes,
  route('GET', '-/openapi.json', {
    id: 'getOpenApi',
    summary: 'Get this document',
    responses: { 200: ['The document.', 'OpenApi'] },
    handle: ({ config }) => json(describeApi(apiRoutes, config)),
  }),
  ...taskRoutes,
  ...backfillRoutes,
];
