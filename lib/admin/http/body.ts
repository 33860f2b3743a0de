import { BadRequestException, PayloadTooLargeException } from '@nestjs/common';
import type { IncomingMessage } from 'node:http';
import { messageOf } from '../../support/errors.js';
import type { HttpRequest } from './platform.js';

const MAX_BODY_BYTES = 16_384;

/** Returns the request's parsed JSON body, or undefined if it has no body. */
export async function readBody(request: HttpRequest): Promise<unknown> {
  const { headers } = request;
  const isEmpty = !headers['transfer-encoding'] && !Number(headers['content-length']);
  if (!/^\s*application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
    if (isEmpty) return undefined;
    throw new BadRequestException('Send the body as JSON, with "Content-Type: application/json"');
  }
  const body = request.body ?? (await readStream(request));
  if (typeof body !== 'string' && !Buffer.isBuffer(body)) return body;
  try {
    return body.length === 0 ? undefined : JSON.parse(body.toString());
  } catch (error) {
    throw new BadRequestException(`The body is not JSON: ${messageOf(error)}`);
  }
}

/** Reads the raw body, which is still unread in an app created with `bodyParser: false`. */
async function readStream(request: HttpRequest): Promise<Buffer> {
  const stream = request.raw ?? (request as unknown as IncomingMessage);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
    size += (chunk as Buffer).length;
    if (size > MAX_BODY_BYTES) {
      throw new PayloadTooLargeException(`The body is larger than ${MAX_BODY_BYTES} bytes`);
    }
    chunks.push(chunk as Buffer);
  }
  return Buffer.concat(chunks);
}
