import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunError } from '../shared/types.js';
import { Icon } from './icon.js';

const LIBRARY_FRAME = /[\\/]node_modules[\\/]|\bnode:/;

/** Shows an error and its causes, each with its stack. */
export function ErrorDetails({ error, tone }: { error: RunError; tone: string }): VNode {
  const chain = chainOf(error);
  return (
    <>
      {chain.map(({ name, message, stack }, depth) => (
        <div key={depth} class="error" data-tone={tone}>
          <p>
            {depth > 0 && 'Caused by '}
            {name !== 'NonError' && <strong>{name}: </strong>}
            {message}
          </p>
          {stack && <Stack text={stack} />}
        </div>
      ))}
      {/* Browsers offer the clipboard only on HTTPS and localhost. */}
      {isSecureContext && (
        <footer>
          <Copy text={chain.map(textOf).join('\nCaused by: ')} />
        </footer>
      )}
    </>
  );
}

function chainOf(error: RunError): RunError[] {
  return [error, ...(error.cause ? chainOf(error.cause) : [])];
}

function textOf({ name, message, stack }: RunError): string {
  return stack?.includes(message) ? stack : `${name}: ${message}\n${stack ?? ''}`.trimEnd();
}

/** Shows a stack with library frames muted. Lines wrap, because a frame ends with its file and line. */
function Stack({ text }: { text: string }): VNode {
  return (
    <pre class="stack" tabIndex={0} aria-label="Stack">
      {text.split('\n').map((line) => (
        <span class={LIBRARY_FRAME.test(line) ? 'muted' : undefined}>{line}</span>
      ))}
    </pre>
  );
}

function Copy({ text }: { text: string }): VNode {
  const [label, setLabel] = useState('Copy error');
  const copy = (): void =>
    void navigator.clipboard.writeText(text).then(
      () => setLabel('Copied'),
      () => setLabel('The browser refused to copy'),
    );
  return (
    <button class="button small" aria-live="polite" onClick={copy}>
      <Icon name="copy" /> {label}
    </button>
  );
}
