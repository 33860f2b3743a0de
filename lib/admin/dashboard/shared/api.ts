export type Query = Record<string, string | number | boolean | null | undefined>;

/** The server's settings, which it writes into the page. */
export const readOnly = document.body.dataset.readOnly === 'true';
export const payloadsHidden = document.body.dataset.hidePayloads === 'true';
export const historyMode = document.body.dataset.history;
export const moduleZone = document.body.dataset.timeZone || undefined;

/** The API's URL, which is also the page's. `origin` omits credentials, which `fetch` refuses. */
export const apiBase = location.origin + location.pathname.replace(/\/$/, '');

const TIMEOUT = 30_000;

/** Why a request got no response. */
export const SILENT_NODE = 'The node that serves this page does not answer.';

/** An error response. The status is 0 if the server did not respond at all. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Appends a query to a path, leaving out empty values. */
export function withQuery(path: string, query: Query): string {
  const entries = Object.entries(query).filter(([, value]) => value != null && value !== '');
  const search = new URLSearchParams(entries.map(([key, value]) => [key, String(value)]));
  return search.size > 0 ? `${path}?${search}` : path;
}

/** Returns a task's API path. The name goes in the query, where no browser or proxy rewrites it. */
export function taskPath(name: string, action?: string, query?: Query): string {
  return withQuery(action ? `/-/${action}` : '/-', { name, ...query });
}

export function calendarPath(name: string): string {
  return withQuery('/-/calendar', { name });
}

/** Sends a request. If `signal` aborts, it rejects with the signal's reason. */
export async function request<Result>(
  method: string,
  path: string,
  body?: object,
  signal?: AbortSignal,
): Promise<Result> {
  const ended = new AbortController();
  for (const cause of [signal, AbortSignal.timeout(TIMEOUT)]) {
    cause?.addEventListener('abort', () => ended.abort());
  }
  const noAnswer = (): never => {
    throw signal?.aborted ? signal.reason : new ApiError(0, SILENT_NODE);
  };
  const response = await fetch(apiBase + path, {
    method,
    headers: { accept: 'application/json', ...(body && { 'content-type': 'application/json' }) },
    body: body && JSON.stringify(body),
    signal: ended.signal,
  }).catch(noAnswer);
  const result: unknown = await response
    .json()
    .catch((error: unknown) => (error instanceof SyntaxError ? undefined : noAnswer()));
  if (response.ok && result !== undefined) return result as Result;
  // An unhealthy node returns its health report with status 503.
  if (path === '/-/health' && Object.hasOwn(result ?? {}, 'node')) return result as Result;
  const message = (result as { message?: unknown } | null | undefined)?.message;
  if (typeof message === 'string') throw new ApiError(response.status, message);
  // A proxy answers with such a status in place of a node that is gone.
  if (response.status >= 502) throw new ApiError(response.status, SILENT_NODE);
  throw new ApiError(
    response.status,
    response.ok || response.status === 401
      ? 'You may have been signed out. Reload the page.'
      : `The server answered with status ${response.status}.`,
  );
}
