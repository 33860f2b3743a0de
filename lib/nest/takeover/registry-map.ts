import type { JobHandle } from '../../runtime/job.js';

/** Observes the entries that the app adds and deletes. If `add` throws, the entry is not added. */
interface EntryListener {
  add(name: string, entry: unknown): void;
  delete(name: string): void;
}

/** Replaces a map inside `SchedulerRegistry`, in order to see what the app adds and deletes. */
export class RegistryMap extends Map<string, unknown> {
  private readonly handles = new Map<string, JobHandle>();

  constructor(private readonly listener?: EntryListener) {
    super();
  }

  /** Adds a declared job and returns its key. Local jobs may share a name, so a repeated name gets a number. */
  adopt(handle: JobHandle, facade: unknown): string {
    let key = handle.name;
    for (let count = 2; this.has(key); count++) key = `${handle.name}#${count}`;
    this.handles.set(key, handle);
    super.set(key, facade);
    return key;
  }

  override set(name: string, entry: unknown): this {
    if (this.has(name) && this.get(name) !== entry) this.delete(name);
    this.listener?.add(name, entry);
    return super.set(name, entry);
  }

  override delete(name: string): boolean {
    this.handles.get(name)?.stop();
    this.handles.delete(name);
    this.listener?.delete(name);
    return super.delete(name);
  }
}
