// What must never happen. No fault and no load excuses any of it.
import { RETRY_DELAY_MS } from '../workload.js';
import { describe, endedClaims, pairs, type Rule, runOf } from './evidence.js';

/**
 * A tick runs again only as the next attempt, after one that history has as failed or lost, or as the
 * same attempt, after a run that history has as interrupted.
 */
export const noTickTwice: Rule = function* (task) {
  const seen = new Set<string>();
  const claims = endedClaims(task);
  for (const run of task.runs) {
    const key = `${run.tick}/${run.attempt}`;
    if (seen.has(key)) yield `${describe(run)} had been run before`;
    const claim = claims.find(({ fence, tick }) => fence === run.fence && tick === run.tick);
    if (!claim?.isInterrupted) seen.add(key);
    if (run.attempt === 1) continue;
    const before = claims.findLast(
      ({ tick, attempt }) => tick === run.tick && attempt === run.attempt - 1,
    );
    const mayRepeat = task.job
      ? task.job.recovers && before?.status === 'lost'
      : before?.status === 'lost' || before?.status === 'failed';
    if (!mayRepeat) yield `${describe(run)} repeats an attempt that is ${before?.status}`;
  }
};

export const noOverlap: Rule = function* (task) {
  const claims = new Map(endedClaims(task).map((claim) => [claim.fence, claim]));
  for (const { liveAt = -Infinity, ...run } of task.runs) {
    const claim = claims.get(run.fence);
    if ((claim?.status === 'lost' || claim?.isInterrupted) && liveAt > claim.finishedAt) {
      yield `${describe(run)} was live ${liveAt - claim.finishedAt} ms after it was given up`;
    }
    if (task.job?.overlaps) continue;
    const next = task.runs.find(
      (other) => other.run !== run.run && other.fence >= run.fence && other.at < liveAt,
    );
    if (next) yield `${describe(run)} was live ${liveAt - next.at} ms into ${describe(next)}`;
  }
};

export const nothingEarly: Rule = function* (task) {
  for (const run of task.runs) {
    if (run.at < run.tick) yield `${describe(run)} started ${run.tick - run.at} ms early`;
    const isAskedFor = task.calls.some(({ verb, tick, delay, sentAt }) =>
      tick === undefined
        ? verb === 'schedule' && run.tick >= sentAt + (delay ?? 0)
        : run.tick === tick,
    );
    if (task.calls.length > 0 && !isAskedFor) yield `${describe(run)} is at no time that was given`;
  }
  for (const [before, next] of pairs(endedClaims(task))) {
    const end = task.runs.find(({ fence }) => fence === before.fence)?.end;
    if (end === undefined || before.status === 'lost') continue;
    const isRetry = next.tick === before.tick && before.status === 'failed';
    const wait = isRetry ? RETRY_DELAY_MS : task.job?.delay;
    if (wait !== undefined && next.startedAt < end.at + wait) {
      yield `${describe(next)} was claimed ${next.startedAt - end.at} ms after the last run, not ${wait}`;
    }
  }
};

/** What history says of a claim is what that claim's own handler did, while it held the task. */
export const noStaleCompletion: Rule = function* (task) {
  const claims = endedClaims(task);
  for (const [a, b] of pairs(claims)) {
    const isSameRow = !task.job?.overlaps || a.tick === b.tick;
    if (a.fence === b.fence && isSameRow) yield `${describe(b)} is ${a.status} and ${b.status}`;
  }
  for (const claim of claims) {
    if (claim.status === 'lost') continue;
    const run = runOf(task, claim);
    // The handler ended with its process, so another node wrote the record.
    if (claim.isInterrupted && !run?.end) continue;
    // A transactional run that got no connection is put off, unless a call has ended its tick meanwhile.
    const isChanged = task.calls.slice(1).some(({ sentAt }) => sentAt <= claim.finishedAt);
    if (claim.status === 'skipped' && !run && isChanged) continue;
    if (!run?.end || run.end.at > claim.finishedAt || run.node !== claim.node) {
      yield `${describe(claim)} is recorded as ${claim.status}, before its handler had ended`;
      continue;
    }
    if (claim.status === 'succeeded' && run.end.threw) {
      yield `${describe(claim)} is recorded as succeeded, but its handler threw`;
    }
    const endedAt = run.end.at;
    const successor = task.runs.find(({ fence, at }) => fence > run.fence && at < endedAt);
    if (successor && !task.job?.overlaps) {
      yield `${describe(claim)} was completed after ${describe(successor)} had started`;
    }
  }
};

export const fencesGrow: Rule = function* (task) {
  if (task.job?.overlaps) return;
  // A node may be frozen between its claim and the call, so only live holders start in order.
  const holders = task.runs.filter(({ liveAt }) => liveAt !== undefined);
  for (const [a, b] of pairs(holders)) {
    if (b.fence <= a.fence) yield `${describe(b)} started after ${describe(a)}`;
  }
  for (const [a, b] of pairs(endedClaims(task))) {
    if (b.startedAt < a.startedAt) yield `${describe(a)} was claimed after ${describe(b)}`;
  }
};

/** The ledger has one row for each transactional run that succeeded, and no other. */
export const eachWriteOnce: Rule = function* (task) {
  const succeeded = endedClaims(task).filter(({ status }) => status === 'succeeded');
  for (const row of task.ledger) {
    const first = task.ledger.find(({ tick }) => tick === row.tick);
    if (first !== row)
      yield `tick ${row.tick} wrote twice, with tokens ${first?.fence} and ${row.fence}`;
    if (!succeeded.some(({ fence }) => fence === row.fence)) {
      yield `the write of tick ${row.tick} with token ${row.fence} was committed without its completion`;
    }
  }
  for (const claim of succeeded) {
    const isTransactional = task.runs.some((run) => run.fence === claim.fence && run.transactional);
    if (isTransactional && !task.ledger.some(({ fence }) => fence === claim.fence)) {
      yield `${describe(claim)} succeeded without its write`;
    }
  }
};

/** Once a cancel, pause or reschedule is answered, nothing is claimed for what it ended. */
export const lastWordWins: Rule = function* (task) {
  const { calls } = task;
  for (const [index, call] of calls.entries()) {
    if (call.verb === 'schedule' || call.result !== 'done') continue;
    const stillWanted = calls.slice(index).map(({ tick }) => tick);
    for (const claim of task.history) {
      if ((claim.startedAt ?? 0) <= call.at || stillWanted.includes(claim.tick)) continue;
      yield `${describe(claim)} was claimed ${claim.startedAt! - call.at} ms after the ${call.verb}`;
    }
  }
  const last = calls.at(-1);
  if (last?.verb === 'cancel' && last.result === 'done' && task.state !== undefined) {
    yield `it was cancelled, and is ${task.state}`;
  }
};

/** A task that is made in a caller's transaction exists if, and only if, that was committed. */
export const callsShareTheirTransaction: Rule = function* (task) {
  const [call] = task.calls;
  if (call?.verb !== 'schedule' || !call.withPurchase) return;
  const exists = task.state !== undefined || task.runs.length > 0;
  if (exists !== task.isPurchased) {
    yield exists ? 'it exists without its purchase' : 'its purchase exists without it';
  }
};
