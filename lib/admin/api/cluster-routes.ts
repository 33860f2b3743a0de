import { MAX_RECENT_RUNS } from '../../inspection/run-filter.js';
import { TASK_KINDS, TASK_STATES } from '../../inspection/task-filter.js';
import { MAX_PREVIEW_COUNT } from '../../inspection/preview.js';
import { checkHealth } from '../../monitoring/health.js';
import { checking } from '../../support/errors.js';
import { show } from '../../support/show.js';
import { checkChoice, checkCount } from '../../support/validation.js';
import { nextRuns } from '../../task/next-runs.js';
import { isOff } from '../../time/cron-text.js';
import { describeCron, parseCron } from '../../time/cron.js';
import { normalizeZone, processZone } from '../../time/zone.js';
import { json } from '../http/reply.js';
import {
  choice,
  count,
  exactName,
  flag,
  paging,
  previewCount,
  required,
  string,
  time,
} from './parameters.js';
import { notBlank } from './preconditions.js';
import { route, type Route } from './route.js';
import { DAY_MATCHES } from './schemas.js';

/** The routes that are not about a single task: lists, health, cron preview and bulk actions. */
export const clusterRoutes: Route[] = [
  route('GET', '', {
    id: 'listTasks',
    summary: 'List and search tasks, by name. A browser gets the dashboard here',
    query: {
      search: string('Only names that contain this, in any letter case.'),
      prefix: string('Only names that start with this.'),
      state: choice('Only tasks in this state. Without it, all but `done`.', TASK_STATES),
      includeDone: flag('Without a `state`, also lists the tasks that are `done`.'),
      due: flag('Only the tasks that are due and have not started or, with false, are due later.'),
      kind: choice('Only tasks of this kind.', TASK_KINDS),
      handler: string('Only stored tasks of this handler.'),
      recentRuns: count(
        "Adds this many of each task's latest runs, without their errors.",
        MAX_RECENT_RUNS,
      ),
      ...paging,
    },
    responses: { 200: ['A page of tasks, without payloads.', 'TaskPage'] },
    async handle({ engine: { inspector }, query: { recentRuns, ...filter } }) {
      const page = await inspector.listTasks(filter);
      if (recentRuns === undefined) return json(page);
      const names = page.items.map(({ name }) => name);
      const runs = await inspector.recentRuns(names, recentRuns);
      const items = page.items.map((task) => ({
        ...task,
        recentRuns: (runs.get(task.name) ?? []).map((run) => ({ ...run, error: undefined })),
      }));
      return json({ ...page, items });
    },
  }),
  route('GET', '-/nodes', {
    id: 'listNodes',
    summary: 'List the live nodes, and those that died in the last hour',
    responses: { 200: ['The nodes.', 'NodeList'] },
    async handle({ engine }) {
      const nodes = await engine.inspector.listNodes({ includeDead: true });
      return json({
        items: nodes.filter(({ state }) => state !== 'dead'),
        dead: nodes.filter(({ state }) => state === 'dead'),
      });
    },
  }),
  route('GET', '-/overview', {
    id: 'getOverview',
    summary: 'Count tasks, runs and nodes',
    responses: { 200: ['The counts.', 'Overview'] },
    handle: async ({ engine }) => json(await engine.inspector.overview()),
  }),
  route('GET', '-/health', {
    id: 'getHealth',
    summary: "Get this node's health, and the nodes and tasks that need attention",
    responses: {
      200: ['This node is healthy; the tasks may not be.', 'Health'],
      503: ['This node is not healthy.', 'Health'],
    },
    async handle({ engine }) {
      const health = await checkHealth(engine);
      return json(health, health.node.healthy ? 200 : 503);
    },
  }),
  route('GET', '-/preview', {
    id: 'previewCron',
    summary: 'Check a cron, and get its next times',
    query: {
      cronExpression: required(string('The expression.')),
      timeZone: string("Its zone. Default: the module's, else this node's."),
      dayMatch: choice('How two restricted day fields combine.', DAY_MATCHES),
      from: time('Returns times after this. Default: now.'),
      count: previewCount,
    },
    responses: { 200: ['The expression is valid.', 'CronPreview'] },
    handle({ engine, query }) {
      const { cronExpression, timeZone: zone, from } = query;
      const { dayMatch, count } = checking('Invalid query', () => ({
        dayMatch: query.dayMatch && checkChoice(query.dayMatch, DAY_MATCHES, 'dayMatch'),
        count: checkCount(query.count ?? 5, 'count', MAX_PREVIEW_COUNT),
      }));
      const timeZone = checking('timeZone', () =>
        normalizeZone(zone?.trim() || (engine.settings.timeZone ?? processZone())),
      );
      if (isOff(cronExpression)) {
        const off = { cronExpression: '-', description: 'Off', warning: null, nextRuns: [] };
        return json({ ...off, timeZone });
      }
      const { expression, warning } = checking('cronExpression', () =>
        parseCron(cronExpression, dayMatch),
      );
      return json({
        cronExpression: expression,
        timeZone,
        description: describeCron(expression, dayMatch),
        warning: warning ?? null,
        nextRuns: checking('Invalid query', () =>
          nextRuns(expression, { from, count, timeZone, dayMatch }),
        ),
      });
    },
  }),
  bulkRoute('retryFailed', 'retry', 'Retry the one-off tasks that failed for good', 'Retried'),
  bulkRoute('cancelFailed', 'cancel', 'Cancel the one-off tasks that failed for good', 'Cancelled'),
];

function bulkRoute(
  id: 'retryFailed' | 'cancelFailed',
  action: string,
  summary: string,
  logVerb: string,
): Route {
  return route('POST', `-/failed/${action}`, {
    id,
    summary,
    query: {
      handler: exactName('Only tasks of this handler. Default: all.'),
      failedUntil: notBlank(
        time('Only tasks that failed at this time or before it. Default: all.'),
      ),
    },
    responses: { 200: ['How many there were.', 'Count'] },
    async handle({ engine, query, log }) {
      const count = await engine.controls[id](query);
      const scope = query.handler === undefined ? 'all handlers' : `handler ${show(query.handler)}`;
      log(`${logVerb} ${count} failed ${count === 1 ? 'task' : 'tasks'} of ${scope}`);
      return json({ count });
    },
  });
}
