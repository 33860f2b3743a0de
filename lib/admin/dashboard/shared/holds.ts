import { request } from './api.js';
import { formatTime } from './format.js';
import type { Hold } from './types.js';

/** What a hold covers. With neither name, it covers everything. */
export type Scope = Pick<Hold, 'handler' | 'limit'>;

export const EVERYTHING: Scope = { handler: null, limit: null };

export function findHold(holds: Hold[], { handler, limit }: Scope): Hold | undefined {
  return holds.find((hold) => hold.handler === handler && hold.limit === limit);
}

/** Reads the hold of a scope, to verify a change. */
export async function readHold(scope: Scope): Promise<Hold | undefined> {
  return findHold((await request<{ items: Hold[] }>('GET', '/-/holds')).items, scope);
}

/** Returns a scope as the API takes it, in a body or in a query. */
export function scopeParameters({ handler, limit }: Scope): Record<string, string | true> {
  if (handler !== null) return { handler };
  return limit === null ? { everything: true } : { limit };
}

/** `handler` names a handler or a declared job, and a hold does not say which. */
export function describeScope({ handler, limit }: Scope): string {
  if (handler !== null) return `“${handler}”`;
  return limit === null ? 'everything' : `the limit “${limit}”`;
}

export function describeEnd({ until }: Hold): string {
  return `until ${until === null ? 'it is released' : formatTime(until)}`;
}
