import { gzipSync } from 'node:zlib';
import type { Engine } from '../engine.js';
import type { AdminConfig } from './options/admin-options.js';
import { type Route, route } from './api/route.js';
import { icon, script, styles } from './dashboard-assets.generated.js';
import { type Reply, text } from './http/reply.js';
import { type HttpRequest, splitUrl } from './http/platform.js';

/** The routes of the dashboard's script, styles and icon. */
export const assetRoutes: Route[] = [
  asset('getScript', 'dashboard.js', 'text/javascript', script),
  asset('getStyles', 'dashboard.css', 'text/css', styles),
  asset('getIcon', 'icon.svg', 'image/svg+xml', icon),
];

/** Whether the request is a browser's navigation, which gets the dashboard instead of JSON. */
export function wantsPage({ headers }: HttpRequest): boolean {
  return /^text\/html\b/i.test(headers.accept ?? '');
}

/** Renders the dashboard's HTML. Its links are relative, so that it works behind any prefix or proxy. */
export function page(
  request: HttpRequest,
  config: AdminConfig,
  settings: Engine['settings'],
): Reply {
  const folder = splitUrl(request).path.endsWith('/') ? '.' : config.path.split('/').at(-1);
  return text(
    'text/html',
    `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta name="robots" content="noindex">
<title>Scheduler</title>
<link rel="icon" href="${folder}/-/icon.svg">
<link rel="stylesheet" href="${folder}/-/dashboard.css">
<script defer src="${folder}/-/dashboard.js"></script>
</head>
<body data-read-only="${config.readOnly}" data-hide-payloads="${config.hidePayloads}" data-history="${settings.history.keep}" data-time-zone="${settings.timeZone ?? ''}">
<noscript>The dashboard needs JavaScript.</noscript>
<div id="app"></div>
</body>
</html>
`,
  );
}

function asset(id: string, file: string, type: string, content: string): Route {
  let zipped: Buffer | undefined;
  return route('GET', `-/${file}`, {
    id,
    summary: 'A part of the dashboard',
    responses: {},
    handle({ request }) {
      const plain = text(type, content);
      if (!/\bgzip\b(?!;q=0(?!\.))/.test(request.headers['accept-encoding'] ?? '')) return plain;
      zipped ??= gzipSync(plain.body);
      return { ...plain, headers: { ...plain.headers, 'content-encoding': 'gzip' }, body: zipped };
    },
  });
}
