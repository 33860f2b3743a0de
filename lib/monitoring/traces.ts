import { SpanStatusCode, type Tracer } from '@opentelemetry/api';
import type { Engine } from '../engine.js';
import { describeError } from '../task/run-record.js';
import { taskLabel } from './task-label.js';

/** Makes each run the root span of a trace. Returns the function that stops the tracing. */
export function traceRuns(engine: Engine, tracer: Tracer): () => void {
  return engine.intercept((event, next) => {
    const task = taskLabel(event);
    const attributes = {
      task,
      'scheduled.task.name': event.name,
      'scheduled.task.kind': event.kind,
      'scheduled.task.scheduled_at': event.run.scheduledAt.toISOString(),
      'scheduled.task.attempt': event.run.attempt,
      'scheduled.task.fencing_token': event.run.fencingToken,
      'scheduled.task.node': engine.settings.nodeId,
    };
    return tracer.startActiveSpan(task, { root: true, attributes }, async (span) => {
      try {
        await next();
      } catch (error) {
        const { name, message, stack } = describeError(error);
        span.recordException({ name, message, stack });
        span.setAttribute('error.type', name);
        span.setStatus({ code: SpanStatusCode.ERROR, message });
        throw error;
      } finally {
        span.end();
      }
    });
  });
}
