import type { QueryRunner } from 'typeorm';
import { queryOn, type QueryResult } from '../connection.js';
import type { Sql } from '../sql.js';

/** Implements `Driver.query`. */
export function query(runner: QueryRunner, statement: Sql): Promise<QueryResult> {
  return queryOn(runner, statement.render(true));
}
