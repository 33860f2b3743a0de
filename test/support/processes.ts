import { type ChildProcess, spawn } from 'node:child_process';
import { isAbsolute, join, relative } from 'node:path';
import { onCleanup } from './cleanup.js';
import type { ToChild, ToParent } from './protocol.js';
import { type Deferred, deferred, waitFor } from './wait.js';

export interface ProcessOptions {
  /** Names the process in failure reports. */
  label?: string;
  /** The process's TZ. */
  timeZone?: string;
  /** Milliseconds by which its wall clock is ahead, or behind if negative. */
  clockOffset?: number;
  env?: Record<string, string | undefined>;
  args?: string[];
  /** A command that starts Node, such as `unshare` with its arguments. */
  launcher?: string[];
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

const REPORTED_CHARACTERS = 8_000;

/** The compiled form of a source file, given as an absolute path or from the project's root. */
export function compiledPath(file: string): string {
  const { TEST_PROJECT_DIR: project, TEST_COMPILED_DIR: compiled } = process.env;
  if (!project || !compiled) throw new Error('Run this through Jest or scripts/run-typescript.js');
  const base = file.startsWith(compiled) ? compiled : project;
  const local = isAbsolute(file) ? relative(base, file) : file;
  return join(compiled, local.replace(/(\.[jt]s)?$/, '.js'));
}

/** Starts a TypeScript file as a real process, which is killed afterwards. See fixture.ts. */
export function startProcess<Message = any>(
  file: string,
  config: unknown = {},
  options: ProcessOptions = {},
): TestProcess<Message> {
  return startScript(compiledPath(file), config, { ...options, label: options.label ?? file });
}

/** The same for a JavaScript file, which may lie outside the project. */
export function startScript<Message = any>(
  script: string,
  config: unknown,
  options: ProcessOptions,
): TestProcess<Message> {
  const preloads = [
    join(process.env.TEST_PROJECT_DIR!, 'scripts', 'module-cache.js'),
    compiledPath('test/support/fixture.ts'),
  ].flatMap((file) => ['--require', file]);
  const [command, ...args] = [...(options.launcher ?? []), process.execPath];
  const child = spawn(command, [...args, ...preloads, script, ...(options.args ?? [])], {
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    env: {
      ...process.env,
      NO_COLOR: '1',
      FORCE_COLOR: undefined,
      // Reading the certificates slows each start, and no process uses TLS.
      NODE_EXTRA_CA_CERTS: undefined,
      TZ: options.timeZone ?? process.env.TZ,
      TEST_CLOCK_OFFSET: options.clockOffset?.toString(),
      TEST_FIXTURE_CONFIG: JSON.stringify(config),
      ...options.env,
    },
  });
  const started = new TestProcess<Message>(child, options.label ?? script);
  onCleanup(
    () => started.kill(),
    () => started.report(),
  );
  return started;
}

export class TestProcess<Message = any> {
  /** All that the fixture has sent, in order. */
  readonly messages: Message[] = [];
  /** Its stdout and stderr so far. */
  output = '';
  /** Set once the process has ended and all its output and messages have arrived. */
  exit: Exit | undefined;
  readonly exited: Promise<Exit>;
  private isReady = false;
  private lastId = 0;
  private readonly replies = new Map<number, Deferred<any>>();

  constructor(
    private readonly child: ChildProcess,
    readonly label: string,
  ) {
    for (const stream of [child.stdout!, child.stderr!]) {
      stream.setEncoding('utf8').on('data', (text: string) => (this.output += text));
    }
    child.on('error', (error) => (this.output += `${String(error)}\n`));
    child.on('message', (text) => this.receive(JSON.parse(text as string) as ToParent));
    this.exited = new Promise((resolve) => {
      child.on('close', (code, signal) => {
        resolve((this.exit = { code, signal }));
        for (const reply of this.replies.values()) reply.reject(this.endedBefore('its reply'));
      });
    });
  }

  get pid(): number {
    return this.child.pid!;
  }

  /** Waits until the fixture has called `serve()`. */
  async ready(): Promise<this> {
    await this.until(() => this.isReady, 'serve()');
    return this;
  }

  /** Gives the first message that matches, even if it arrived earlier. */
  async waitForMessage(matches: (message: Message) => unknown = () => true): Promise<Message> {
    await this.until(() => this.messages.some(matches), `a message ${matches.toString()}`);
    return this.messages.find(matches)!;
  }

  async waitForOutput(text: string | RegExp): Promise<void> {
    await this.until(
      () => (typeof text === 'string' ? this.output.includes(text) : this.output.search(text) >= 0),
      `the output ${text}`,
    );
  }

  /** Sends to the fixture's `onMessage` listeners, once it is ready. */
  async send(message: unknown): Promise<void> {
    await this.ready();
    this.post({ kind: 'message', message });
  }

  /** Calls the handler that the fixture gave to `serve()`, once it is ready. */
  async request<Reply = any>(name: string, ...values: unknown[]): Promise<Reply> {
    await this.ready();
    return this.ask({ kind: 'request', id: ++this.lastId, name, values });
  }

  /** Makes the wall clock jump to this many milliseconds from the machine's. */
  setClockOffset(offset: number): Promise<void> {
    return this.ask({ kind: 'clock', id: ++this.lastId, offset });
  }

  /** `kill -9`, or another signal; resolves when the process has ended. */
  kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<Exit> {
    this.child.kill(signal);
    return this.exited;
  }

  /** SIGTERM; resolves when the process has ended. */
  terminate(): Promise<Exit> {
    return this.kill('SIGTERM');
  }

  freeze(): void {
    this.child.kill('SIGSTOP');
  }

  thaw(): void {
    this.child.kill('SIGCONT');
  }

  report(): string {
    const state = this.exit ? `ended with ${this.exit.signal ?? this.exit.code}` : 'running';
    const output = this.output.slice(-REPORTED_CHARACTERS) || '(none)';
    return `Output of ${this.label} (pid ${this.pid}, ${state}):\n${output}`;
  }

  private async until(condition: () => boolean, what: string): Promise<void> {
    await waitFor(() => condition() || this.exit, `${what} from ${this.label}`);
    if (!condition()) throw this.endedBefore(what);
  }

  private endedBefore(what: string): Error {
    return new Error(`The process ended before ${what}. ${this.report()}`);
  }

  private ask<Reply>(envelope: ToChild & { id: number }): Promise<Reply> {
    if (this.exit) return Promise.reject(this.endedBefore('the request'));
    const reply = deferred<Reply>();
    this.replies.set(envelope.id, reply);
    this.post(envelope);
    return reply.promise;
  }

  private post(envelope: ToChild): void {
    this.child.send(JSON.stringify(envelope));
  }

  private receive(envelope: ToParent): void {
    if (envelope.kind === 'ready') this.isReady = true;
    if (envelope.kind === 'message') this.messages.push(envelope.message as Message);
    if (envelope.kind !== 'reply') return;
    const reply = this.replies.get(envelope.id)!;
    this.replies.delete(envelope.id);
    if (envelope.error === undefined) reply.resolve(envelope.value);
    else reply.reject(new Error(`${this.label}: ${envelope.error}`));
  }
}
