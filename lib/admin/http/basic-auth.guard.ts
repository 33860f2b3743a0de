import {
  type CanActivate,
  type ExecutionContext,
  Inject,
  Injectable,
  UnauthorizedException,
} from '@nestjs/common';
import { createHash, timingSafeEqual } from 'node:crypto';
import { ADMIN_CONFIG, type AdminConfig } from '../options/admin-options.js';
import type { HttpRequest, HttpResponse } from './platform.js';

/** Requires the `basicAuth` credentials, if they are configured. */
@Injectable()
export class BasicAuthGuard implements CanActivate {
  constructor(@Inject(ADMIN_CONFIG) private readonly config: AdminConfig) {}

  canActivate(context: ExecutionContext): boolean {
    const { basicAuth } = this.config;
    if (!basicAuth) return true;
    const http = context.switchToHttp();
    const header = http.getRequest<HttpRequest>().headers.authorization ?? '';
    const given = Buffer.from(/^basic +(\S+)$/i.exec(header)?.[1] ?? '', 'base64').toString();
    if (timingSafeEqual(digest(given), digest(`${basicAuth.username}:${basicAuth.password}`))) {
      return true;
    }
    http
      .getResponse<HttpResponse>()
      .header('www-authenticate', 'Basic realm="Scheduler", charset="UTF-8"');
    throw new UnauthorizedException('The user name or password is missing or wrong');
  }
}

// Digests all have the same length, so the time of a comparison reveals nothing about the password.
function digest(credentials: string): Buffer {
  return createHash('sha256').update(credentials.normalize()).digest();
}
