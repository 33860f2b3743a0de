import { Controller, Get } from '@nestjs/common';
import { HealthCheck, type HealthCheckResult, HealthCheckService } from '@nestjs/terminus';
import { SchedulerHealthIndicator } from 'nestjs-distributed-schedule/terminus';

@Controller('health')
export class HealthController {
  constructor(
    private readonly health: HealthCheckService,
    private readonly scheduler: SchedulerHealthIndicator,
  ) {}

  /** For the orchestrator's probe. A failing job does not count here, so it restarts no pod. */
  @Get()
  @HealthCheck()
  node(): Promise<HealthCheckResult> {
    return this.health.check([() => this.scheduler.checkNode()]);
  }

  /** For a monitor. It counts the problems and names only declared jobs, so it needs no guard. */
  @Get('tasks')
  @HealthCheck()
  tasks(): Promise<HealthCheckResult> {
    return this.health.check([() => this.scheduler.checkTasks()]);
  }
}
