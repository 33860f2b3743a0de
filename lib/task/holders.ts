// A function task's `holders` say which nodes have its work. The claim looks for `"<node>:` in them.

const ADDED = ':cron';
// With this in front, neither a claim nor an older release takes the node for one that runs the task.
const STOPPED = 'stopped-';

/** What stands for a node among the holders of a job that it added with `addCronJob`. */
export function holderOfAdded(node: string, started: boolean): string {
  return markOfNode(node, started) + ADDED;
}

/** The part of that holder which a claim looks for. */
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

/** The node that a holder belongs to. */
export function nodeOfHolder(holder: string): string {
  return holder.slice(isStarted(holder) ? 0 : STOPPED.length, holder.indexOf(':'));
}
