import type { DataSource } from 'typeorm';
import { show } from '../../support/show.js';

/** The databases whose SQL differs. MariaDB is of the `mysql` family. */
export type Family = 'postgres' | 'mysql' | 'sqlite';

/** The database products that are supported. */
export type Product = 'PostgreSQL' | 'MySQL' | 'MariaDB' | 'SQLite';

const FAMILIES: Partial<Record<string, Family>> = {
  postgres: 'postgres',
  mysql: 'mysql',
  mariadb: 'mysql',
  'better-sqlite3': 'sqlite',
};

// MySQL and MariaDB: SKIP LOCKED, and a collation that keeps trailing spaces. SQLite: a clock in milliseconds.
const OLDEST: Record<Product, string> = {
  PostgreSQL: '12',
  MySQL: '8.0.17',
  MariaDB: '10.6',
  SQLite: '3.42',
};

/** The family of a DataSource's driver. Throws for one that is not supported. */
export function familyOf(dataSource: Pick<DataSource, 'options'>): Family {
  const { type } = dataSource.options;
  const family = FAMILIES[type];
  if (family === undefined) {
    const supported = Object.keys(FAMILIES).join(', ');
    throw new Error(`The scheduler does not support the driver ${show(type)}; use ${supported}`);
  }
  return family;
}

/** The statement that gives a server's `version`. */
export function versionQuery(family: Family): string {
  return `SELECT ${family === 'sqlite' ? 'sqlite_version()' : 'version()'} AS version`;
}

/** Which product reports this version. Throws for one that is too old, or only speaks its protocol. */
export function identifyServer(family: Family, version: string): Product {
  const product = productOf(family, version);
  const number = /^(?:PostgreSQL |5\.5\.5-)?(\d+(?:\.\d+)*)/.exec(version)?.[1];
  if (number === undefined || number.localeCompare(OLDEST[product], 'en', { numeric: true }) < 0) {
    throw new Error(
      `The scheduler needs ${product} ${OLDEST[product]} or later; the server is ${show(version)}`,
    );
  }
  return product;
}

function productOf(family: Family, version: string): Product {
  if (family === 'mysql') return /mariadb/i.test(version) ? 'MariaDB' : 'MySQL';
  return family === 'postgres' ? 'PostgreSQL' : 'SQLite';
}
