import { batches } from '../store/batches.js';
import type { LockExtension } from './lock-provider.js';

/** MariaDB turns a list of 1,000 values into a join, which also locks rows that are not listed. */
const BATCH_SIZE = 500;

/** Whether the lock was extended, or `undefined` if the caller must extend it by itself. */
type Reply = boolean | undefined;

interface Pending extends LockExtension {
  readonly resolve: (reply: Reply) => void;
  readonly reject: (error: unknown) => void;
}

/** Collects the extensions that are requested at the same moment, and sends them in batches. */
export class ExtensionBatcher {
  private readonly pending: Pending[] = [];

  constructor(private readonly send: (batch: LockExtension[]) => Promise<readonly Reply[]>) {}

  /** A batch of one is not sent and resolves `undefined`, because a plain `extend` is cheaper. */
  add(extension: LockExtension): Promise<Reply> {
    if (this.pending.length === 0) queueMicrotask(() => this.flush());
    return new Promise((resolve, reject) => this.pending.push({ ...extension, resolve, reject }));
  }

  private flush(): void {
    for (const batch of batches(this.pending.splice(0), BATCH_SIZE)) void this.sendBatch(batch);
  }

  private async sendBatch(batch: readonly Pending[]): Promise<void> {
    try {
      const extensions = batch.map(({ claim, ttl }) => ({ claim, ttl }));
      const replies = batch.length > 1 ? await this.send(extensions) : [];
      batch.forEach(({ resolve }, index) => resolve(replies[index]));
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }
}
