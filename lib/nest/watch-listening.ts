import type { HttpAdapterHost } from '@nestjs/core';

/**
 * Calls `onListening` when the app begins to listen on its port. It watches Nest's adapter and not
 * the HTTP server, because supertest makes that server listen too, and an e2e test must stay a
 * guest.
 */
export function watchListening({ httpAdapter }: HttpAdapterHost, onListening: () => void): void {
  if (!httpAdapter) return;
  const listen = httpAdapter.listen.bind(httpAdapter) as (...values: unknown[]) => unknown;
  httpAdapter.listen = (...values: unknown[]): unknown => {
    // A second copy of the app that finds the port taken must not start a run before it fails.
    (httpAdapter.getHttpServer() as NodeJS.EventEmitter).once('listening', onListening);
    return listen(...values);
  };
}
