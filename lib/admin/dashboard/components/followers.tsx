import type { VNode } from 'preact';
import { request, withQuery } from '../shared/api.js';
import type { Page, Task } from '../shared/types.js';

/** Only a declared job can depend on other tasks. */
async function readJobs(cursor?: string): Promise<Task[]> {
  const path = withQuery('', { kind: 'declared', limit: 500, cursor });
  const { items, nextCursor } = await request<Page<Task>>('GET', path);
  return nextCursor === null ? items : [...items, ...(await readJobs(nextCursor))];
}

/** Returns the jobs that depend on a task, directly or through others, nearest first. */
function followersOf(name: string, jobs: Task[]): Task[] {
  const followers = new Set<Task>();
  const names = new Set([name]);
  // A set's iterator also visits what the loop adds.
  for (const dependency of names) {
    for (const job of jobs.filter(({ schedule }) => schedule.dependsOn?.includes(dependency))) {
      followers.add(job);
      if (!job.paused) names.add(job.name);
    }
  }
  return [...followers];
}

function describeTurn({ paused, schedule }: Task): string {
  return paused ? 'is paused, and skips its turn' : `after ${schedule.dependsOn!.join(' and ')}`;
}

/** Reads which jobs a success of the task sets off, and renders them. */
export async function describeFollowers(name: string): Promise<VNode | null> {
  const jobs = await readJobs().catch((error: Error) => error);
  if (jobs instanceof Error) return <p>It is unknown which jobs follow it. {jobs.message}</p>;
  const followers = followersOf(name, jobs);
  if (followers.length === 0) return null;
  return (
    <>
      <p>If it succeeds, these jobs follow:</p>
      <ul class="followers">
        {followers.map((job) => (
          <li key={job.name}>
            <strong>{job.name}</strong> <span class="muted">{describeTurn(job)}</span>
          </li>
        ))}
      </ul>
    </>
  );
}
