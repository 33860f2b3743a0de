// A function task's `holders` say which nodes have its work. The claim looks for `"<node>:` in them.

const ADDED = ':cron';
// This prefix hides a holder from claims and from older releases, so neither expects its node to run the task.
const STOPPED = 'stopped-';

/** Returns a node's entry among the holders of a job that it added with `addCronJob`. */
export function holderOfAdded(node: string, started: boolean): string {
  return markOfNode(node, started) + ADDED;
}

/** Returns the part of a holder before the colon, which is what a claim looks for. */
export function markOfNode(node: string, started: boolean): string {
  return started ? node : STOPPED + node;
}

/** Whether a holder comes from `addCronJob`, and not from a call of `DynamicTaskService`. */
export function isAdded(holder: string): boolean {
  return holder.endsWith(ADDED);
}

/** Whether the holder's node would run the task. Only a job from `addCronJob` can be stopped. */
export function isStarted(holder: string): boolean {
  return !holder.startsWith(STOPPED);
}

/** Whether a task has holders, and all of them have it stopped. */
export function isStoppedByAll(holders: readonly string[]): boolean {
  return holders.length > 0 && !holders.some(isStarted);
}

/** Returns the id of the node that a holder belongs to. */
export function nodeOfHolder(holder: string): string {
  return holder.slice(isStarted(holder) ? 0 : STOPPED.length, holder.indexOf(':'));
}
