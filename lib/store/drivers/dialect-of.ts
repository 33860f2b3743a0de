import type { DataSource } from 'typeorm';
import { show } from '../../support/show.js';
import type { Dialect } from '../dialect.js';
import { mysql } from '../mysql/dialect.js';
import { postgres } from '../postgres/dialect.js';
import { sqlite } from '../sqlite/dialect.js';

/** The supported drivers, by the `type` in TypeORM's options. */
const DIALECTS: Partial<Record<string, Dialect>> = {
  postgres,
  mysql,
  mariadb: mysql,
  'better-sqlite3': sqlite,
};

/** The dialect of a DataSource's driver. Throws if the driver is not supported. */
export function dialectOf({ options: { type } }: Pick<DataSource, 'options'>): Dialect {
  const dialect = DIALECTS[type];
  if (dialect) return dialect;
  const supported = Object.keys(DIALECTS).join(', ');
  throw new Error(`The scheduler does not support the driver ${show(type)}; use ${supported}`);
}
