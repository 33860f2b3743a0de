import type { DataSource } from 'typeorm';
import type { Connection } from './connection.js';
import type { Sql } from './sql.js';
import type { Tables } from './tables.js';

/** The part of a `Dialect` that names, creates, inspects and alters tables. */
export interface Ddl {
  readonly hasSchemas?: boolean;
  /** Whether an expression can be indexed only through a generated column. */
  readonly lacksExpressionIndexes?: boolean;
  /** The kind of object that issues fencing tokens. A table does it with an auto-increment. */
  readonly fenceKind: 'SEQUENCE' | 'TABLE';
  /** The SQL function that returns the server's version. */
  readonly versionFunction: string;
  productOf(version: string): Product;
  quote(name: string): string;

  /** The statements that create format 1. They are a released migration, so they must not change. */
  format1(tables: Tables, product: Product, connection: Connection): Promise<Sql[]> | Sql[];
  /** Runs `CREATE … IF NOT EXISTS` statements safely while other nodes do the same. */
  createOnce(connection: Connection, statements: readonly Sql[]): Promise<void>;
  indexStatements(index: IndexDefinition, tables: Tables): { add: Sql[]; remove: Sql[] };

  isMissingTable(error: unknown): boolean;
  /** Whether row-level security applies to the user on a table. */
  hasRowSecurity?(connection: Connection, table: Sql): Promise<boolean>;
  /** The names of a table's columns, or none if the table is missing. */
  columnsOf(connection: Connection, table: Sql): Promise<string[]>;
  /** The names of a table's usable indexes. */
  indexesOf(connection: Connection, table: Sql): Promise<string[]>;

  /**
   * Tries a change once. Returns false if another node is altering the tables, or a transaction is
   * using them.
   *
   * While `ALTER TABLE` waits for its lock, every other statement on the table queues behind it,
   * claims and lease renewals included. So one node tries at a time, waits only briefly, and after a
   * failure pauses before it lets the next node try. The pause is a statement, because the server
   * would end a session that idles in a transaction.
   */
  tryAlter(connection: Connection, alteration: Alteration, tables: Tables): Promise<boolean>;
  /** Runs `work` outside the migrations' transaction, which would otherwise keep `tables` locked. */
  outsideMigrations?(
    app: DataSource,
    migrations: Connection,
    tables: readonly Sql[],
    work: (connection: Connection) => Promise<void>,
  ): Promise<void>;
}

/** A database product, and its column types. Released migrations use the types, so they are fixed. */
export interface Product {
  readonly name: string;
  readonly oldestVersion: string;
  /** The type of a string that is compared and sorted byte by byte. */
  readonly string: (length: number) => string;
  /** The type of a text of up to 16 MB. */
  readonly longText: string;
  /** What follows the columns in `CREATE TABLE`. */
  readonly tableOptions: string;
}

/** A secondary index. */
interface IndexDefinition {
  readonly index: Sql;
  readonly table: Sql;
  readonly columns: Sql;
  /** The WHERE clause of a partial index, or nothing. MySQL and MariaDB ignore it. */
  readonly filter: Sql;
}

/** Statements that change the definition of one table. */
export interface Alteration {
  /** The table whose lock the statements wait for. */
  readonly table?: Sql;
  readonly statements: readonly Sql[];
  /** Whether the change exists already. It is called once no other node can be making the change. */
  isDone(connection: Connection): Promise<boolean>;
}
