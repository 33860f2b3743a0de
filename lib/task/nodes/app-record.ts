/** How many versions of one job's or handler's code an app's record keeps. */
export const KEPT_VERSIONS = 20;

/** How many jobs and handlers an app's record keeps after their last node has gone. */
export const KEPT_UNUSED_WORK = 1000;

/** The identity of an app. */
export interface App {
  /** The `name` in its `package.json`. */
  readonly packageName: string;
  /** In a Nest monorepo, the `<name>` of its `apps/<name>`. */
  readonly project?: string;
}

/** A job or a task handler in a node's code. */
export interface WorkCode {
  readonly kind: 'job' | 'handler';
  readonly name: string;
  /** A hash of the text of its method or function. */
  readonly hash: string;
}

/** The stored record of one job or handler of one app. */
interface WorkRecord extends Omit<WorkCode, 'hash'> {
  /** The versions of the code, most recently booted first. */
  readonly hashes: readonly string[];
  /** The apps that have had the same code under this name. It outlasts `hashes`, as an app may deploy rarely. */
  readonly sharedWith: readonly string[];
  /** The ids of the nodes that booted with this job or handler. Some may have left since. */
  readonly nodes: readonly string[];
}

/** The stored record of an app. */
export interface AppRecord extends App {
  /** The app's jobs and handlers, most recently booted first. */
  readonly work: readonly WorkRecord[];
}

/** A node that boots. */
export interface BootingNode {
  readonly id: string;
  readonly app: App;
  readonly work: readonly WorkCode[];
}

/** The stored apps, and the nodes that have a row. */
export interface KnownApps {
  readonly apps: readonly AppRecord[];
  readonly nodes: ReadonlyMap<string, { readonly label: string; readonly isLive: boolean }>;
}

/** A name that a live node of another app uses for something else. */
export interface NameConflict {
  readonly work: WorkCode;
  readonly otherApp: App;
  /** That node's `nodeId`. */
  readonly otherNode: string;
}

/** Returns an app's name, for messages and as the key of its record. */
export function nameOfApp({ packageName, project }: App): string {
  return project === undefined ? packageName : `${packageName} (apps/${project})`;
}

/** Whether two apps are different beyond doubt. One app can look different in two of its builds. */
export function areDifferentApps(a: App, b: App): boolean {
  if (a.packageName === b.packageName) {
    // An image may hold `dist/apps/api` as plain `dist`, and a script may lie outside `apps`.
    return a.project !== undefined && b.project !== undefined && a.project !== b.project;
  }
  // A build may give `apps/api` a package.json of its own, which is then named `api` or `@shop/api`.
  const isBuildOf = (built: App, source: App): boolean =>
    built.project === undefined && built.packageName.replace(/^@[^/]+\//, '') === source.project;
  return !isBuildOf(a, b) && !isBuildOf(b, a);
}

/** Returns the record of a node's app, with this boot added and the oldest entries removed. */
export function recordBoot(node: BootingNode, known: KnownApps): AppRecord {
  const ownName = nameOfApp(node.app);
  const appNames = new Set(known.apps.map(nameOfApp));
  const others = known.apps
    .filter((app) => nameOfApp(app) !== ownName)
    .map((app) => ({ name: nameOfApp(app), work: byKey(app.work) }));
  const stored = byKey(
    (known.apps.find((app) => nameOfApp(app) === ownName)?.work ?? []).map((work) => ({
      ...work,
      sharedWith: work.sharedWith.filter((name) => appNames.has(name)),
      nodes: work.nodes.filter((id) => id !== node.id && known.nodes.has(id)),
    })),
  );

  const booted = node.work.map(({ hash, ...work }): WorkRecord => {
    const before = stored.get(keyOf(work));
    const hashes = [...new Set([hash, ...(before?.hashes ?? [])])];
    const sharing = others.filter((other) => {
      const theirs = other.work.get(keyOf(work));
      return theirs?.sharedWith.includes(ownName) || theirs?.hashes.some((h) => hashes.includes(h));
    });
    return {
      ...work,
      hashes: hashes.slice(0, KEPT_VERSIONS),
      sharedWith: [...new Set([...(before?.sharedWith ?? []), ...sharing.map(({ name }) => name)])],
      nodes: [...(before?.nodes ?? []), node.id],
    };
  });

  for (const work of booted) stored.delete(keyOf(work));
  const rest = [...stored.values()];
  const inUse = rest.filter(({ nodes }) => nodes.length > 0);
  const unused = rest.filter(({ nodes }) => nodes.length === 0).slice(0, KEPT_UNUSED_WORK);
  return { ...node.app, work: [...booted, ...inUse, ...unused] };
}

/** Returns the names that a live node of another app also uses, where the apps never shared their code. */
export function findConflicts(node: BootingNode, known: KnownApps): NameConflict[] {
  const own = byKey(recordBoot(node, known).work);
  return known.apps
    .filter((other) => areDifferentApps(node.app, other))
    .flatMap((otherApp) => {
      const theirs = byKey(otherApp.work);
      return node.work.flatMap((work) => {
        if (own.get(keyOf(work))?.sharedWith.includes(nameOfApp(otherApp))) return [];
        const nodes = theirs.get(keyOf(work))?.nodes.map((id) => known.nodes.get(id));
        const live = nodes?.find((other) => other?.isLive);
        return live ? [{ work, otherApp, otherNode: live.label }] : [];
      });
    });
}

function keyOf({ kind, name }: Omit<WorkCode, 'hash'>): string {
  return `${kind}:${name}`;
}

function byKey(work: readonly WorkRecord[]): Map<string, WorkRecord> {
  return new Map(work.map((record) => [keyOf(record), record]));
}
