import type { Engine } from '../../engine.js';
import type { AdminConfig } from '../options/admin-options.js';
import type { Answer } from '../http/answer.js';
import type { HttpRequest } from '../http/platform.js';
import type { Parameters, Values } from './parameters.js';
import type { SchemaName } from './schemas.js';

/** One request, checked. */
export interface Call<Query> {
  engine: Engine;
  config: AdminConfig;
  request: HttpRequest;
  /** The task, on a route whose path has `:name`. */
  name: string;
  query: Query;
  body: unknown;
  /** Aborts when the client has gone. */
  signal: AbortSignal;
  /** Logs a change, with who made it. */
  log: (change: string) => void;
}

/** An operation: the controller and the OpenAPI document are both made from these. */
export interface Route<Query extends Parameters = Parameters> {
  /** Its `operationId`, and the name of the handler that guards see. */
  id: string;
  method: 'GET' | 'PUT' | 'POST' | 'DELETE';
  /** Below the module's path. All that is not about one task lies under `-/`, so no name is taken. */
  path: string;
  summary: string;
  query?: Query;
  body?: SchemaName;
  /** Each status with its meaning and schema, but those that every route of its kind can give. */
  responses: Record<number, [description: string, schema?: SchemaName]>;
  handle(call: Call<Values<Query>>): Answer | Promise<Answer>;
}

/** Gives `handle` the types of the route's query. */
export function route<Query extends Parameters>(definition: Route<Query>): Route {
  return definition as Route;
}
