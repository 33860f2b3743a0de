/** How far a run in progress has come, as operators see it. */
export interface ProgressInfo {
  /** How much of the work is done, in the handler's own unit. */
  done: number | null;
  /** How much there is in all, if the handler knows. */
  total: number | null;
  /** What the run is doing, cut at 200 characters. */
  message: string | null;
  /** When the handler reported this. */
  reportedAt: Date;
  /** When `done` reaches `total` at this attempt's pace so far. Null until `done` has grown. */
  expectedEndAt: Date | null;
}
