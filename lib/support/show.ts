import { inspect } from 'node:util';

const SHOWN_LENGTH = 120;

/** A user's value as one short line, so that it cannot forge or flood a log. */
export function show(value: unknown): string {
  const text =
    typeof value === 'string'
      ? JSON.stringify(value.slice(0, SHOWN_LENGTH * 3))
      : inspect(value, { depth: 2, breakLength: Infinity }).replace(/\s*\n\s*/g, ' ');
  const limit = typeof value === 'string' ? SHOWN_LENGTH * 3 : SHOWN_LENGTH;
  return text.length > limit ? `${text.slice(0, limit)}…` : text;
}
