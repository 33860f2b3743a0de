const QUOTED = /^(["'`])((?:(?!\1).)*)\1\s*(?:#.*)?$/;

/** Matches `MON #2`, which may be the second Monday, or every Monday with a comment. */
export const SPACED_NTH_WEEKDAY = /(?<=[\s,](?:[0-7]|[a-z]{3}))\s+#\s*([1-5])(?=$|,|\s+#)/i;

/**
 * Removes surrounding quotes and a trailing `# comment`. Docker's and Kubernetes' env files
 * keep both in the value, where dotenv drops them.
 */
export function unwrapCron(typed: string): string {
  const text = typed.trim();
  const inner = QUOTED.exec(text)?.[2];
  if (inner !== undefined) return unwrapCron(inner);
  const comment = text.search(/(?<=^|\s)#/);
  // A comment ends with its line, so that a second cron below it is not dropped unseen.
  if (comment < 0 || text.includes('\n', comment) || SPACED_NTH_WEEKDAY.test(text)) return text;
  return text.slice(0, comment).trim();
}

/** Whether a value is `'-'`, which turns a task off, also in quotes or with a comment. */
export function isOff(value: unknown): boolean {
  return typeof value === 'string' && unwrapCron(value) === '-';
}
