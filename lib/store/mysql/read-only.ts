/** The codes with which a read-only MySQL or MariaDB refuses a write. They depend on the setting. */
export const READ_ONLY_CODES: readonly unknown[] = [
  'ER_OPTION_PREVENTS_STATEMENT',
  'ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION',
  'ER_READ_ONLY_MODE',
  'ER_OPEN_AS_READONLY',
];
