import type { HttpAdapterHost } from '@nestjs/core';

/**
 * Calls back when the app begins to listen on its port. It watches Nest's adapter and not the server,
 * on which supertest listens too: an e2e test is no server.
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
