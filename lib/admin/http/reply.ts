import { HttpException } from '@nestjs/common';
import { STATUS_CODES } from 'node:http';
import {
  ConflictError,
  DeclaredJobError,
  InvalidTaskError,
  SchedulerDatabaseError,
} from '../../support/errors.js';
import type { HttpResponse } from './platform.js';

/** A complete HTTP response, independent of Express and Fastify. */
export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: Buffer;
}

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

const COMMON_HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': CONTENT_SECURITY_POLICY,
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

export function text(type: string, content: string, status = 200): Reply {
  const headers = { 'content-type': `${type}; charset=utf-8` };
  return { status, headers, body: Buffer.from(content) };
}

export function json(value: unknown, status = 200): Reply {
  return text('application/json', JSON.stringify(value), status);
}

/** Returns an error reply in the same shape as Nest's own. */
export function failure(statusCode: number, message: string, details?: object): Reply {
  return json({ statusCode, error: STATUS_CODES[statusCode], message, ...details }, statusCode);
}

/** Maps an expected error to its reply. Rethrows any other error, for the app's exception filters. */
export function errorReply(error: unknown): Reply {
  if (error instanceof InvalidTaskError) return failure(400, error.message);
  if (error instanceof DeclaredJobError || error instanceof ConflictError)
    return failure(409, error.message);
  if (error instanceof SchedulerDatabaseError) return failure(503, error.message);
  if (error instanceof HttpException) return failure(error.getStatus(), error.message);
  throw error;
}

/** Writes the reply directly, so that the app's interceptors and serializers cannot change it. */
export function send(response: HttpResponse, { status, headers, body }: Reply): void {
  response.status(status);
  for (const [name, value] of Object.entries({ ...COMMON_HEADERS, ...headers })) {
    response.header(name, value);
  }
  response.send(body);
}
