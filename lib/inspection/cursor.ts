import { show } from '../support/show.js';
import { isStorable } from '../support/validation.js';

/** The last item of a page: a task, a run in progress, or a record of history. */
export type Place =
  | { at: 'task'; name: string }
  | { at: 'claim'; claimedAt: number; name: string }
  | { at: 'record'; finishedAt: number; id: number };

const FIELDS = {
  task: { name: isText },
  claim: { claimedAt: Number.isSafeInteger, name: isText },
  record: { finishedAt: Number.isSafeInteger, id: Number.isSafeInteger },
};

/** A place as text that needs no escaping in a URL. */
export function encodeCursor(place: Place): string {
  return Buffer.from(JSON.stringify(place)).toString('base64url');
}

/** The place that a cursor stands for. Throws unless it is one of the kinds that the list gives. */
export function decodeCursor<At extends Place['at']>(
  cursor: unknown,
  kinds: readonly At[],
): Extract<Place, { at: At }> {
  const place = typeof cursor === 'string' ? parse(cursor) : undefined;
  const kind = kinds.find((at) => at === place?.at);
  if (!kind || !Object.entries(FIELDS[kind]).every(([key, isValid]) => isValid(place?.[key]))) {
    throw new Error(`cursor must be the nextCursor of a page of this list, got ${show(cursor)}`);
  }
  return place as Extract<Place, { at: At }>;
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
