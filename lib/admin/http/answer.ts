import { HttpException } from '@nestjs/common';
import { STATUS_CODES } from 'node:http';
import {
  DeclaredJobError,
  InvalidTaskError,
  SchedulerDatabaseError,
} from '../../support/errors.js';
import type { HttpResponse } from './platform.js';

/** A whole response. */
export interface Answer {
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

/** Text of a media type. */
export function text(type: string, content: string, status = 200): Answer {
  const headers = { 'content-type': `${type}; charset=utf-8` };
  return { status, headers, body: Buffer.from(content) };
}

/** A value as JSON. */
export function json(value: unknown, status = 200): Answer {
  return text('application/json', JSON.stringify(value), status);
}

/** An error in the shape of Nest's own. */
export function failure(statusCode: number, message: string, details?: object): Answer {
  return json({ statusCode, error: STATUS_CODES[statusCode], message, ...details }, statusCode);
}

/** The answer to an error that the API foresees. Any other is thrown on, to the app's filters. */
export function answerTo(error: unknown): Answer {
  if (error instanceof InvalidTaskError) return failure(400, error.message);
  if (error instanceof DeclaredJobError) return failure(409, error.message);
  if (error instanceof SchedulerDatabaseError) return failure(503, error.message);
  if (error instanceof HttpException) return failure(error.getStatus(), error.message);
  throw error;
}

/** Sends it directly, so that no interceptor or serializer of the app changes its shape. */
export function send(response: HttpResponse, { status, headers, body }: Answer): void {
  response.status(status);
  for (const [name, value] of Object.entries({ ...COMMON_HEADERS, ...headers })) {
    response.header(name, value);
  }
  response.send(body);
}
