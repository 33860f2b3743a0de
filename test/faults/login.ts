// The nodes' user on a server. The operator is `root`, so what befalls this user spares it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { OwnServer } from '../support/own-server.js';
import { openSession } from '../support/servers.js';

const USER = 'app';

/** PostgreSQL's and PgBouncer's rules for access. `md5` also accepts the newer SCRAM. */
export const ACCESS_RULES = `host all ${USER} 127.0.0.1/32 md5\nhost all root 127.0.0.1/32 trust\n`;

/** A user who has every right, and needs a password. */
export class Login {
  private changes = 0;

  private constructor(private readonly server: OwnServer) {}

  static async create(server: OwnServer): Promise<Login> {
    const login = new Login(server);
    const { account } = login;
    if (server.name === 'postgres') {
      writeFileSync(join(server.process.folder, 'data', 'pg_hba.conf'), ACCESS_RULES);
      await server.administer(`CREATE USER ${account} SUPERUSER`, 'SELECT pg_reload_conf()');
    } else {
      await server.administer(`CREATE USER ${account}`, `GRANT ALL ON *.* TO ${account}`);
    }
    await login.changePassword();
    return login;
  }

  get credentials(): { username: string; password: string; extra?: object } {
    const credentials = { username: USER, password: `password-${this.changes}` };
    if (this.server.name !== 'mysql') return credentials;
    // Without TLS, mysql2 sends a password only to a server whose key it has been given.
    const key = join(this.server.process.folder, 'data', 'public_key.pem');
    return { ...credentials, extra: { serverPublicKey: readFileSync(key, 'utf8') } };
  }

  /** Open sessions go on. New ones need the new password. */
  changePassword(): Promise<void> {
    this.changes++;
    const clause = this.server.name === 'postgres' ? 'PASSWORD' : 'IDENTIFIED BY';
    const { password } = this.credentials;
    return this.server.administer(`ALTER USER ${this.account} ${clause} '${password}'`);
  }

  /** The user's sessions, as the server lists them. That includes those whose client has gone. */
  async sessions(): Promise<{ id: number; isIdle: boolean }[]> {
    const { name, url } = this.server;
    const session = await openSession(name, url);
    const listing =
      name === 'postgres'
        ? `SELECT pid AS id, state FROM pg_stat_activity WHERE usename = '${USER}'`
        : `SELECT id AS id, command AS state FROM information_schema.processlist WHERE user = '${USER}'`;
    const rows = await session.query(listing).finally(() => session.close());
    return rows.map(({ id, state }) => ({ id, isIdle: state === 'idle' || state === 'Sleep' }));
  }

  async endSessions(): Promise<void> {
    for (const { id } of await this.sessions()) {
      const end =
        this.server.name === 'postgres' ? `SELECT pg_terminate_backend(${id})` : `KILL ${id}`;
      await this.server.administer(end).catch((error) => {
        if (error.code !== 'ER_NO_SUCH_THREAD') throw error;
      });
    }
  }

  private get account(): string {
    return this.server.name === 'postgres' ? USER : `${USER}@'127.0.0.1'`;
  }
}
