import { NotFoundException } from '@nestjs/common';
import { checking } from '../../support/errors.js';
import { show } from '../../support/show.js';
import { checkKeys, checkName } from '../../support/validation.js';
import type { HoldRequest, HoldScope } from '../../task/limits/views.js';
import { json } from '../http/reply.js';
import { exactName, explicitFlag } from './parameters.js';
import { CHANGED, IF_VERSION } from './preconditions.js';
import { route, type Route } from './route.js';

const SCOPE_KEYS = ['everything', 'handler', 'limit'];

/** The routes that list limits, and that list, set and release holds. */
export const limitRoutes: Route[] = [
  route('GET', '-/limits', {
    id: 'listLimits',
    summary: 'List the limits, with their use and backlog',
    responses: { 200: ['The limits.', 'LimitList'] },
    handle: async ({ engine }) => json({ items: await engine.inspector.listLimits() }),
  }),
  route('GET', '-/holds', {
    id: 'listHolds',
    summary: 'List the holds in force',
    responses: { 200: ['The holds.', 'HoldList'] },
    handle: async ({ engine }) => json({ items: await engine.inspector.listHolds() }),
  }),
  route('POST', '-/holds', {
    id: 'setHold',
    summary: 'Hold everything, a handler, a job or a limit; runs in progress finish',
    body: 'HoldRequest',
    responses: { 200: ['The hold in force. A scope that was held keeps the later end.', 'Hold'] },
    async handle({ engine, body, user, log }) {
      const request = checking('Cannot hold', () => parseRequest(body));
      const hold = await engine.holds.hold({ ...request, by: user ?? 'anonymous' });
      const end = hold.until?.toISOString() ?? 'it is released';
      const reason = request.reason ? `: ${show(request.reason)}` : '';
      log(`Held ${describeScope(request)} until ${end}${reason}`);
      return json(hold);
    },
  }),
  route('DELETE', '-/holds', {
    id: 'releaseHold',
    summary: 'Release the hold of one scope; the holds of other scopes stay',
    query: {
      everything: explicitFlag('Releases the hold of everything. Give this, `handler` or `limit`.'),
      handler: exactName('Releases the hold of this handler or declared job.'),
      limit: exactName('Releases the hold of this limit.'),
      ...IF_VERSION,
    },
    responses: {
      200: ['It is released.', 'Released'],
      404: ['This scope has no hold.'],
      ...CHANGED,
    },
    async handle({ engine, query, log }) {
      const scope = checking('Cannot release', () => parseScope(query));
      if (!(await engine.holds.release(scope, { ifVersion: query.ifVersion }))) {
        throw new NotFoundException(`There is no hold of ${describeScope(scope)}`);
      }
      log(`Released the hold of ${describeScope(scope)}`);
      return json({ handler: null, limit: null, ...scope, released: true });
    },
  }),
];

/** Checks the body's keys and scope. `hold` checks the end and the reason. `by` is not the client's to give. */
function parseRequest(body: unknown): HoldRequest {
  const { until, reason, ...scope } = checkKeys(
    body,
    [...SCOPE_KEYS, 'until', 'reason'],
    'the body',
  );
  return { ...parseScope(scope), until, reason } as HoldRequest;
}

/** The engine reads no scope as everything. A client must say so, because its scope may have got lost. */
function parseScope(given: Record<string, unknown>): HoldScope {
  const keys = SCOPE_KEYS.filter((key) => given[key] !== undefined);
  const [key] = keys;
  if (key === undefined || keys.length > 1) {
    const got = keys.join(' and ') || 'none';
    throw new Error(`give exactly one of ${SCOPE_KEYS.join(', ')}, got ${got}`);
  }
  if (key !== 'everything') return { [key]: checkName(given[key], key) };
  if (given[key] !== true) throw new Error(`everything must be true, got ${show(given[key])}`);
  return {};
}

function describeScope({ handler, limit }: HoldScope): string {
  if (handler !== undefined) return `handler ${show(handler)}`;
  return limit === undefined ? 'everything' : `limit ${show(limit)}`;
}
