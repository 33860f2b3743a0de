import { ForbiddenException } from '@nestjs/common';
import type { AdminConfig } from '../options/admin-options.js';
import type { HttpRequest } from './platform.js';

/** Throws in read-only mode, and for a cross-origin request from a page that is not trusted. */
export function assertMayChange(request: HttpRequest, config: AdminConfig): void {
  if (config.readOnly) throw new ForbiddenException('The admin API is read-only');
  if (comesFromAnotherOrigin(request, config.trustedOrigins)) {
    throw new ForbiddenException(
      "Another origin's page may not make changes, unless it is one of trustedOrigins",
    );
  }
}

/**
 * A page can neither set nor drop `Origin` and `Sec-Fetch-Site`, and other clients send neither.
 * Browsers send `Sec-Fetch-Site` only to HTTPS and localhost, so `Origin` is the fallback.
 */
function comesFromAnotherOrigin({ headers }: HttpRequest, trusted: readonly string[]): boolean {
  const { origin, 'sec-fetch-site': site } = headers;
  if (origin !== undefined && trusted.includes(origin)) return false;
  if (site !== undefined) return site !== 'same-origin' && site !== 'none';
  if (origin === undefined) return false;
  return !URL.canParse(origin) || new URL(origin).host !== (headers.host ?? headers[':authority']);
}
