import { show } from '../support/show.js';
import { isStorable } from '../support/validation.js';

/** The sort key of a page's last item: a task, a run in progress, or a history record. */
export type Cursor =
  | { at: 'task'; name: string }
  | { at: 'claim'; claimedAt: number; name: string }
  | { at: 'record'; finishedAt: number; id: number };

const FIELDS = {
  task: { name: isText },
  claim: { claimedAt: Number.isSafeInteger, name: isText },
  record: { finishedAt: Number.isSafeInteger, id: Number.isSafeInteger },
};

/** Encodes the cursor of a page's last item, if more follow, as text that is safe in a URL. */
export function nextCursor(found: readonly Cursor[], limit: number): string | null {
  if (found.length <= limit) return null;
  return Buffer.from(JSON.stringify(found[limit - 1])).toString('base64url');
}

/** Decodes a cursor. Throws unless it is of one of the `kinds`, which rules out another list's cursor. */
export function decodeCursor<At extends Cursor['at']>(
  cursor: unknown,
  kinds: readonly At[],
): Extract<Cursor, { at: At }> {
  const decoded = typeof cursor === 'string' ? parse(cursor) : undefined;
  const kind = kinds.find((at) => at === decoded?.at);
  if (!kind || !Object.entries(FIELDS[kind]).every(([key, isValid]) => isValid(decoded?.[key]))) {
    throw new Error(`cursor must be the nextCursor of a page of this list, got ${show(cursor)}`);
  }
  return decoded as Extract<Cursor, { at: At }>;
}

function parse(cursor: string): Record<string, unknown> | undefined {
  try {
    return JSON.parse(Buffer.from(cursor, 'base64url').toString()) as Record<string, unknown>;
  } catch {
    return undefined;
  }
}

function isText(value: unknown): boolean {
  return typeof value === 'string' && isStorable(value);
}
