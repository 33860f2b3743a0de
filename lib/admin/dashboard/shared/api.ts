export type Query = Record<string, string | number | null | undefined>;

/** How the server was configured. */
export const readOnly = document.body.dataset.readOnly === 'true';
export const payloadsHidden = document.body.dataset.hidePayloads === 'true';
export const historyKeeps = document.body.dataset.history;

/** The page is served at the API's own path. `origin` leaves out credentials, which fetch refuses. */
export const apiBase = location.origin + location.pathname.replace(/\/$/, '');

const TIMEOUT = 30_000;

/** A refusal, or with status 0 no answer at all. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** A path with those parameters that have a value. */
export function withQuery(path: string, query: Query): string {
  const entries = Object.entries(query).filter(([, value]) => value != null && value !== '');
  const search = new URLSearchParams(entries.map(([key, value]) => [key, String(value)]));
  return search.size > 0 ? `${path}?${search}` : path;
}

/** The name goes in the query, where no browser or proxy rewrites it. */
export function taskPath(name: string, action?: string): string {
  return withQuery(action ? `/-/${action}` : '/-', { name });
}

export async function request<Result>(
  method: string,
  path: string,
  body?: object,
): Promise<Result> {
  const response = await fetch(apiBase + path, {
    method,
    headers: { accept: 'application/json', ...(body && { 'content-type': 'application/json' }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT),
  }).catch(() => {
    throw new ApiError(0, 'The server does not answer.');
  });
  const result: unknown = await response.json().catch(() => undefined);
  if (response.ok && result !== undefined) return result as Result;
  // An unhealthy node gives its report with a 503.
  if (path === '/-/health' && Object.hasOwn(result ?? {}, 'node')) return result as Result;
  const message = (result as { message?: unknown } | null | undefined)?.message;
  if (typeof message === 'string') throw new ApiError(response.status, message);
  throw new ApiError(
    response.status,
    response.ok || response.status === 401
      ? 'You may have been signed out. Reload the page.'
      : `The server answered with status ${response.status}.`,
  );
}
