import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { onCleanup } from '../support/cleanup.js';

/**
 * Relays to a server, and counts each time that a client speaks after the server has. Setting `delay`
 * adds that many milliseconds to each round trip.
 */
export async function countRoundTrips(target: { host: string; port: number }) {
  const counter = { port: 0, count: 0, delay: 0 };
  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ ...target, noDelay: true });
    let answered = true;
    let sent = Promise.resolve();
    const send = (action: () => void) => {
      const due = counter.delay > 0 && sleep(counter.delay);
      sent = sent.then(() => due).then(action);
    };
    client.on('data', (bytes) => {
      if (answered) counter.count++;
      answered = false;
      send(() => server.write(bytes));
    });
    client.on('end', () => send(() => server.end()));
    server.on('data', () => (answered = true));
    client.on('error', () => server.destroy());
    server.on('error', () => client.destroy()).pipe(client);
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  onCleanup(() => void listener.close());
  counter.port = (listener.address() as AddressInfo).port;
  return counter;
}
