import {
  type CanActivate,
  Controller,
  Inject,
  NotFoundException,
  Req,
  RequestMapping,
  RequestMethod,
  Res,
  type Type,
  UseGuards,
  VERSION_NEUTRAL,
} from '@nestjs/common';
import { show } from '../support/show.js';
import type { Route } from './api/route.js';
import { apiRoutes } from './api/routes.js';
import { assetRoutes } from './dashboard-routes.js';
import { Dispatcher } from './dispatcher.js';
import { BasicAuthGuard } from './http/basic-auth.guard.js';
import { type HttpRequest, type HttpResponse, splitUrl } from './http/platform.js';

type Handler = (dispatcher: Dispatcher, request: HttpRequest, response: HttpResponse) => unknown;

/** The controllers of one `forRoot` call, which have no routes until they are mounted. */
export class AdminControllers {
  readonly main: Type;
  /** Serves long task names: Fastify limits a path parameter to 100 characters, but not a wildcard. */
  readonly longNames: Type;

  constructor(readonly guards: (Type<CanActivate> | CanActivate)[]) {
    this.main = createController(guards);
    for (const route of [...assetRoutes, ...apiRoutes]) {
      addHandler(this.main, route, (dispatcher, ...http) => dispatcher.serve(route, ...http));
    }
    this.longNames = createController(guards);
    for (const method of new Set(apiRoutes.map((route) => route.method))) {
      const id = `${method.toLowerCase()}LongName`;
      addHandler(this.longNames, { id, method, path: '*' }, (dispatcher, request, response) => {
        const { route, name } = matchWildcard(method, request);
        return dispatcher.serve(route, request, response, name);
      });
    }
  }

  /** Sets the controllers' path, which is known only after an async factory has run. */
  mount(path: string, platform: string): void {
    Controller({ path, version: VERSION_NEUTRAL })(this.main);
    const wildcardPath = platform === 'fastify' ? path : [];
    Controller({ path: wildcardPath, version: VERSION_NEUTRAL })(this.longNames);
  }
}

function createController(guards: (Type<CanActivate> | CanActivate)[]): Type {
  @Controller({ path: [] })
  @UseGuards(BasicAuthGuard, ...guards)
  class SchedulerAdminController {
    constructor(@Inject(Dispatcher) readonly dispatcher: Dispatcher) {}
  }
  return SchedulerAdminController;
}

// Handlers take only @Req and @Res, so the app's pipes and interceptors cannot alter what they read or send.
function addHandler(
  { prototype }: Type,
  { id, method, path }: Pick<Route, 'id' | 'method' | 'path'>,
  handler: Handler,
): void {
  const methods = {
    [id](this: { dispatcher: Dispatcher }, request: HttpRequest, response: HttpResponse): unknown {
      return handler(this.dispatcher, request, response);
    },
  };
  const descriptor = Object.getOwnPropertyDescriptor(methods, id)!;
  Object.defineProperty(prototype, id, descriptor);
  Req()(prototype, id, 0);
  Res()(prototype, id, 1);
  RequestMapping({ path, method: RequestMethod[method] })(prototype, id, descriptor);
}

function matchWildcard(method: string, request: HttpRequest): { route: Route; name?: string } {
  // The router has decoded the wildcard, so only the URL distinguishes a slash from a name's %2F.
  const rest = request.params['*'];
  const { path } = splitUrl(request);
  const [previous = '', last = ''] = path.split('/').slice(-2).map(decodeURIComponent);
  const candidates = [
    { path: ':name', name: last, matches: rest === last },
    { path: `:name/${last}`, name: previous, matches: rest === `${previous}/${last}` },
  ];
  const match = candidates.find(({ matches }) => matches);
  const route = apiRoutes.find((route) => route.method === method && route.path === match?.path);
  if (!route) throw new NotFoundException(`Cannot ${method} ${show(path)}`);
  return { route, name: match?.name };
}
