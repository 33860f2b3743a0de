import type { Product } from '../drivers/dialect-of.js';

/** How a product spells the parts of a table's definition that differ. */
export interface ColumnTypes {
  /** A string that is compared and sorted byte by byte. */
  readonly string: (length: number) => string;
  /** Text of up to 16 MB. Plain `text` ends at 64 kB on MySQL and MariaDB. */
  readonly longText: string;
  /** What follows the columns in `CREATE TABLE`. */
  readonly tableOptions: string;
}

/** The table options under which letter case and trailing spaces count in a name. */
function mysqlTableOptions(product: Product): string {
  const collation = product === 'MariaDB' ? 'utf8mb4_nopad_bin' : 'utf8mb4_0900_bin';
  return `ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE ${collation}`;
}

/** The types of a product. Released migrations use them, so they cannot change. */
export function columnTypes(product: Product): ColumnTypes {
  const isMysql = product === 'MySQL' || product === 'MariaDB';
  // Byte order: a prefix is a range of the index, and no locale's upgrade can reorder it.
  const collation = product === 'PostgreSQL' ? ' COLLATE "C"' : '';
  return {
    string: (length) => `varchar(${length})${collation}`,
    longText: isMysql ? 'mediumtext' : 'text',
    tableOptions: isMysql ? mysqlTableOptions(product) : '',
  };
}
