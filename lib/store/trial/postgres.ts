import { randomBytes } from 'node:crypto';
import type { Connection, Row } from '../connection.js';
import { join, raw, sql, type Sql } from '../sql.js';
import { unquoted } from '../tables.js';
import { AdvisedError, isDenied, MissingGrantError, type TableGrant } from './grants.js';

/** Reads the grants from the catalog in one statement, and tries each table that has row-level security. */
export async function checkPostgres(
  connection: Connection,
  grants: readonly TableGrant[],
  namespace: string,
): Promise<void> {
  const rows = await checkGrants(connection, grants);
  for (const grant of grants) {
    const isSecured = rows.some((row) => row.secured && row.name === textOf(grant.on));
    if (isSecured && grant.rights.includes('INSERT')) await tryRow(connection, grant, namespace);
  }
}

/** Throws with the GRANT statements that are missing. Returns what the catalog says about each right. */
async function checkGrants(connection: Connection, grants: readonly TableGrant[]): Promise<Row[]> {
  const names = grants.flatMap(({ on, rights }) => rights.map(() => textOf(on)));
  // `nextval` accepts UPDATE in place of USAGE, and a right may have been granted column by column.
  const { rows } = await connection.query(sql`
    SELECT name, needed, quote_ident(current_user) AS role,
      row_security_active(to_regclass(name)) AS secured,
      CASE needed
        WHEN 'USAGE' THEN has_sequence_privilege(to_regclass(name), 'USAGE, UPDATE')
        WHEN 'DELETE' THEN has_table_privilege(to_regclass(name), needed)
        ELSE has_any_column_privilege(to_regclass(name), needed)
      END AS granted
    FROM unnest(${names}::text[], ${grants.flatMap(({ rights }) => rights)}::text[]) n (name, needed)`);
  const statements = grants.flatMap(({ on, rights }) => {
    const lacking = rows.filter((row) => row.granted === false && row.name === textOf(on));
    if (lacking.length === 0) return [];
    const object = `${rights.includes('USAGE') ? 'SEQUENCE ' : ''}${textOf(on)}`;
    const missing = lacking.map((row) => row.needed as string).join(', ');
    return `GRANT ${missing} ON ${object} TO ${lacking[0]!.role as string};`;
  });
  if (statements.length === 0) return rows;
  throw new MissingGrantError(
    `The scheduler's database user lacks a grant. Run: ${statements.join(' ')}`,
  );
}

/** The error for a table whose policies keep the scheduler from its own rows. */
export function hiddenRows(table: Sql, cause?: unknown): AdvisedError {
  const name = textOf(table);
  return new AdvisedError(
    `Row-level security on ${unquoted(table)} keeps the scheduler from its own rows. Run: ALTER ` +
      `TABLE ${name} DISABLE ROW LEVEL SECURITY, or give its user a policy with USING (true)`,
    { cause },
  );
}

/** A policy hides rows without an error, so only a real row shows it. No other session ever sees the row. */
function tryRow(outer: Connection, grant: TableGrant, namespace: string): Promise<void> {
  const { on: table, rights } = grant;
  const key = raw(grant.key ?? 'name');
  // The id fills every text column that needs a value, and the narrowest holds 16 characters.
  const id = randomBytes(8).toString('hex');
  return outer.transaction(async (connection) => {
    const { rows } = await connection.query(sql`
      SELECT quote_ident(attname) AS name, format_type(atttypid, NULL) AS type FROM pg_attribute
      WHERE attrelid = to_regclass(${textOf(table)}) AND attnum > 0 AND attnotnull
        AND attidentity = '' AND (NOT atthasdef OR attname = 'namespace')`);
    const values = rows.map(({ name, type }) => {
      if (name === 'namespace') return namespace;
      if (String(type).startsWith('timestamp')) return raw('now()');
      return String(type).includes('int') ? 0 : id;
    });
    const columns = join(rows.map(({ name }) => raw(name as string)));
    const own = sql`${rows.some(isNamespace) ? sql`namespace = ${namespace} AND` : raw('')} ${key} = ${id}`;
    const statements = [
      sql`INSERT INTO ${table} (${columns}) VALUES (${join(values)})`,
      sql`SELECT 1 FROM ${table} WHERE ${own}`,
      ...(rights.includes('UPDATE') ? [sql`UPDATE ${table} SET ${key} = ${id} WHERE ${own}`] : []),
      ...(rights.includes('DELETE') ? [sql`DELETE FROM ${table} WHERE ${own}`] : []),
    ];
    await connection.query(raw('SAVEPOINT scheduler_trial'));
    for (const statement of statements) {
      const result = await connection.query(statement).catch((error: unknown) => {
        throw isDenied(error) ? hiddenRows(table, (error as Error).cause) : error;
      });
      if (result.affected + result.rows.length === 0) throw hiddenRows(table);
    }
    await connection.query(raw('ROLLBACK TO SAVEPOINT scheduler_trial'));
  });
}

function isNamespace({ name }: Row): boolean {
  return name === 'namespace';
}

function textOf(name: Sql): string {
  return name.render(true).text;
}
