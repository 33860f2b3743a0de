import type { JobHandle } from '../../runtime/catalog/job.js';

/** Is told of the entries that the app adds and deletes. If `add` throws, the entry is not added. */
interface EntryListener {
  add(name: string, entry: unknown): void;
  delete(name: string): void;
}

/** One of the registry's maps, which tells what the app adds to it and deletes from it. */
export class Entries extends Map<string, unknown> {
  private readonly handles = new Map<string, JobHandle>();

  constructor(private readonly listener?: EntryListener) {
    super();
  }

  /** Lists a declared job, and gives its key. Jobs that stay on each node may share a name, but their entries cannot. */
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
