import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';

/** What Express's and Fastify's requests have in common. Express's is the raw request itself. */
export interface HttpRequest {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  params: Record<string, string | undefined>;
  body?: unknown;
  ip?: string;
  /** The user that a guard has signed in, by Passport's convention. */
  user?: unknown;
  raw?: IncomingMessage;
}

/** What Express's response and Fastify's reply have in common. Express's is the raw response itself. */
export interface HttpResponse {
  status(code: number): unknown;
  header(name: string, value: string): unknown;
  send(body: Buffer): unknown;
  raw?: ServerResponse;
}

/** Returns the path and query from the URL itself, so that the app's query parser has no effect. */
export function splitUrl({ url }: HttpRequest): { path: string; query: URLSearchParams } {
  const mark = url.includes('?') ? url.indexOf('?') : url.length;
  return { path: url.slice(0, mark), query: new URLSearchParams(url.slice(mark)) };
}

/** Returns a signal that aborts when the client disconnects. */
export function disconnectSignal(response: HttpResponse): AbortSignal {
  const controller = new AbortController();
  const raw = response.raw ?? (response as unknown as ServerResponse);
  if (raw.destroyed) controller.abort();
  raw.once('close', () => controller.abort());
  return controller.signal;
}
