import type { Checksum } from '../store/reports/history-groups.js';

const MAX_ENTRIES = 100;

/**
 * Keeps what was computed from a part of history, so that a page which polls does not read a million
 * records each time. Even an old part changes, by pruning or a late completion, so its checksum decides.
 */
export class HistoryCache<Value> {
  private readonly entries = new Map<string, Checksum & { value: Promise<Value> }>();

  /** `checksum` must have been read before this call, so that it is no newer than what `compute` reads. */
  get(part: object, checksum: Checksum, compute: () => Promise<Value>): Promise<Value> {
    const key = JSON.stringify(part);
    const kept = this.entries.get(key);
    const isValid = kept?.count === checksum.count && kept.sum === checksum.sum;
    const entry = isValid ? kept : { ...checksum, value: compute() };
    if (!isValid) entry.value.catch(() => this.entries.delete(key));
    // A map keeps the order of insertion, so its first key is the least recently used.
    this.entries.delete(key);
    this.entries.set(key, entry);
    if (this.entries.size > MAX_ENTRIES) this.entries.delete(this.entries.keys().next().value!);
    return entry.value;
  }
}
