import type { Column, Value } from '../columns.js';
import { join, raw, sql, type Sql } from '../sql.js';

/** A column of such a table. */
export interface GivenColumn<Item> extends Pick<Column<Item>, 'name' | 'type'> {
  readonly value: (item: Item, index: number) => Value;
}

/** Items as a table in a statement, with a column `n` that counts them from 1. */
export interface Rows {
  readonly from: Sql;
  /** The expression for a column. */
  readonly value: (name: string) => Sql;
}

/**
 * Sends items as one array for each column, so the statement does not grow with their number, and a
 * column that is the same for all as one value. The subqueries hide the number from the planner, which
 * would otherwise give up the index for a scan of the whole table.
 */
export function asRows<Item>(
  alias: string,
  items: readonly Item[],
  columns: readonly GivenColumn<Item>[],
): Rows {
  const expressions = new Map<string, Sql>();
  const names: string[] = [];
  const arrays: Sql[] = [];
  for (const { name, type, value } of columns) {
    const values = items.map(value);
    if (values.every((other) => other === values[0])) {
      expressions.set(
        name,
        values[0] === null ? raw(`NULL::${type}`) : sql`${values[0]}::${raw(type)}`,
      );
    } else {
      expressions.set(name, raw(`${alias}.${name}`));
      names.push(name);
      arrays.push(sql`(SELECT ${arrayText(values)}::${raw(type)}[])`);
    }
  }
  return {
    from:
      arrays.length === 0
        ? raw(`${countTo(items.length)} AS ${alias} (n)`)
        : sql`unnest(${join(arrays)}) WITH ORDINALITY AS ${raw(`${alias} (${names.join(', ')}, n)`)}`,
    value: (name) => expressions.get(name) as Sql,
  };
}

/** One row is the usual case, and the planner folds it away. */
function countTo(count: number): string {
  return count === 1 ? '(VALUES (1))' : `generate_series(1, ${count})`;
}

/** The driver's own conversion takes several times as long. */
function arrayText(values: readonly Value[]): string {
  const elements = values.map((value) =>
    typeof value === 'string' ? `"${value.replace(/["\\]/g, '\\$&')}"` : (value ?? 'NULL'),
  );
  return `{${elements.join(',')}}`;
}
