import type { Step } from './step.js';
import { owedAndNotes } from './001-owed-and-notes.js';
import { apps } from './002-apps.js';
import { calendarsAndBackfill } from './003-calendars-and-backfill.js';
import { limitsAndHolds } from './004-limits-and-holds.js';
import { checkpointsAndProgress } from './005-checkpoints-and-progress.js';
import { longRuns } from './006-long-runs.js';

/** The steps since format 1, in the order of their numbers. */
export const STEPS: readonly Step[] = [
  owedAndNotes,
  apps,
  calendarsAndBackfill,
  limitsAndHolds,
  checkpointsAndProgress,
  longRuns,
];
