import type { DataSource, QueryRunner } from 'typeorm';
import { channelOf } from './dialect.js';
import type { Store } from '../store.js';
import { severLink } from '../typeorm-internals/handles.js';

/** What is used of a client of `pg`. */
interface Client {
  on(
    event: 'notification',
    listener: (message: { channel: string; payload?: string }) => void,
  ): void;
  on(event: 'end', listener: () => void): void;
  unref?(): void;
}

/** Hears of tasks that other nodes made, on PostgreSQL. Whatever goes wrong here, polling finds them. */
export class Announcements {
  private runner?: QueryRunner;
  private client?: Client;

  constructor(
    private readonly pool: DataSource,
    private readonly store: Store,
    private readonly onDue: (queue: string, dueAt: number) => void,
  ) {}

  /** Listens, unless it does already. Never rejects. */
  async listen(): Promise<void> {
    if (this.runner) return;
    const runner = (this.runner = this.pool.createQueryRunner('master'));
    const channel = channelOf(this.store);
    try {
      const client = (await runner.connect()) as Client;
      if (this.runner !== runner) return severLink(client);
      this.client = client;
      client.unref?.();
      client.on('end', () => this.runner === runner && this.stop());
      client.on('notification', (message) => {
        const [, dueAt, queue] = /^(\d+) (.*)$/s.exec(message.payload ?? '') ?? [];
        if (message.channel === channel && queue !== undefined) this.onDue(queue, Number(dueAt));
      });
      await runner.query(`LISTEN ${channel}`);
    } catch {
      if (this.runner === runner) this.stop();
    }
  }

  /** Closes the connection, so that no one else gets it while it listens. */
  stop(): void {
    if (this.client) severLink(this.client);
    this.runner = this.client = undefined;
  }
}
