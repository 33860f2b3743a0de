import type { AdminConfig } from '../options/admin-options.js';
import { nameParameter } from './parameters.js';
import { ref } from './json-schema.js';
import type { Route } from './route.js';
import { schemas } from './schemas.js';

/** Builds the OpenAPI document that `-/openapi.json` serves. */
export function describeApi(routes: readonly Route[], config: AdminConfig): object {
  // OpenAPI allows no empty path, so the paths start with the last segment of the module's path.
  const base = `/${config.path.split('/').at(-1)}`;
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const path = route.path === '' ? base : `${base}/${route.path.replace(':name', '{name}')}`;
    (paths[path] ??= {})[route.method.toLowerCase()] = describeOperation(route);
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Scheduler admin API', version: '1' },
    // The URL is relative to this document, so that it works behind any prefix or proxy.
    servers: [{ url: '../..' }],
    security: config.basicAuth ? [{ basicAuth: [] }] : [],
    paths,
    components: { schemas, securitySchemes: { basicAuth: { type: 'http', scheme: 'basic' } } },
  };
}

function describeOperation(route: Route): object {
  const isNamed = route.path.startsWith(':name');
  const query = Object.entries({ ...route.query, ...(isNamed && { name: nameParameter }) });
  const responses: Route['responses'] = {
    400: ['The request is invalid, and nothing was changed.'],
    401: ['Credentials are missing or wrong.'],
    403: ['A guard refused; or it is a change, in read-only mode or from another origin.'],
    503: ['The database cannot be reached. If only its reply was lost, a change was made.'],
    ...route.responses,
  };
  if (isNamed) responses[404] = ['No task has this name.'];
  const name = { name: 'name', in: 'path', required: true, schema: { type: 'string' } };
  return {
    operationId: route.id,
    summary: route.summary,
    parameters: [
      ...(isNamed ? [name] : []),
      ...query.map(([name, { description, schema, required }]) => ({
        name,
        in: 'query',
        description,
        required,
        schema,
      })),
    ],
    requestBody: route.body && { required: true, content: jsonOf(route.body) },
    responses: Object.fromEntries(
      Object.entries(responses).map(([status, [description, schema = 'Error']]) => [
        status,
        { description, content: jsonOf(schema) },
      ]),
    ),
  };
}

function jsonOf(schema: string): object {
  return { 'application/json': { schema: ref(schema) } };
}
