import { BadRequestException, Inject, Injectable, Logger } from '@nestjs/common';
import { Engine } from '../engine.js';
import { checking } from '../support/errors.js';
import { show } from '../support/show.js';
import { ADMIN_CONFIG, type AdminConfig } from './options/admin-options.js';
import { nameParameter, parseQuery } from './api/parameters.js';
import type { Route } from './api/route.js';
import { page, wantsPage } from './dashboard-routes.js';
import { type Answer, answerTo, send } from './http/answer.js';
import { readBody } from './http/body.js';
import { permitChange } from './http/permit-change.js';
import { disconnection, type HttpRequest, type HttpResponse, splitUrl } from './http/platform.js';

/** Takes a request that has passed the guards: checks it, calls its route and sends the answer. */
@Injectable()
export class Dispatcher {
  private readonly logger = new Logger('SchedulerAdmin');

  constructor(
    @Inject(Engine) private readonly engine: Engine,
    @Inject(ADMIN_CONFIG) private readonly config: AdminConfig,
  ) {}

  async serve(
    route: Route,
    request: HttpRequest,
    response: HttpResponse,
    nameInPath = request.params.name,
  ): Promise<void> {
    const signal = disconnection(response);
    try {
      send(response, await this.answer(route, request, nameInPath, signal));
    } catch (error) {
      const isAbandoned = signal.aborted && (error as Error | undefined)?.name === 'AbortError';
      if (!isAbandoned) send(response, answerTo(error));
    }
  }

  private async answer(
    route: Route,
    request: HttpRequest,
    nameInPath: string | undefined,
    signal: AbortSignal,
  ): Promise<Answer> {
    const { engine, config } = this;
    if (route.path === '' && wantsPage(request)) return page(request, config, engine.settings);
    const isChange = route.method !== 'GET';
    if (isChange) permitChange(request, config);

    const parameters = { ...route.query, ...(nameInPath === '-' && { name: nameParameter }) };
    const query = checking('Invalid query', () => parseQuery(splitUrl(request).query, parameters));
    const name = (query.name as string | undefined) ?? nameInPath ?? '';
    const body = isChange ? await readBody(request) : undefined;
    // Ignoring `{ "handler": … }` would apply a bulk action to every handler.
    if (!route.body && body !== undefined && JSON.stringify(body) !== '{}') {
      throw new BadRequestException('This request takes no body; its options go in the query');
    }
    const log = (change: string): void => this.logger.log(`${change} (${this.author(request)})`);
    return route.handle({ engine, config, request, name, query, body, signal, log });
  }

  private author({ user, ip }: HttpRequest): string {
    const { username, email, id, sub } = (user ?? {}) as Record<string, unknown>;
    const who = [user, username, email, id, sub, this.config.basicAuth?.username].find(
      (value) => typeof value === 'string' || typeof value === 'number',
    );
    // Behind a trusted proxy the address comes from a header, so it is users' text too.
    return `${who === undefined ? '' : `by ${show(who)} `}from ${show(ip)}`;
  }
}
