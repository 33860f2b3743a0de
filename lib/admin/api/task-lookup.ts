import { NotFoundException } from '@nestjs/common';
import { show } from '../../support/show.js';
import type { ScheduleInfo } from '../../task/schedule/kind.js';
import type { TaskInfo } from '../../task/views.js';
import { processZone } from '../../time/zone.js';
import type { RouteRequest } from './route.js';

export function notFound(name: string): Error {
  return new NotFoundException(`No task is named ${show(name)}`);
}

/** Returns the request's task, or throws a 404. */
export async function findTask({ engine, name }: RouteRequest): Promise<TaskInfo> {
  const task = await engine.inspector.getTask(name);
  if (!task) throw notFound(name);
  return task;
}

/** Returns the zone of a schedule's wall-clock times. A plain fixed rate names none, and has the module's. */
export function zoneOf({ engine }: RouteRequest, schedule: ScheduleInfo): string {
  return schedule.timeZone ?? engine.settings.timeZone ?? processZone();
}
