import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { live, refresh } from '../shared/resource.js';
import { useStaleness } from '../shared/staleness.js';
import { useStore } from '../shared/store.js';
import { Icon } from './icon.js';

const THEMES = ['system', 'light', 'dark'];
const THEME_KEY = 'scheduler-theme';

/** A browser may forbid storage; the choice then lasts until the page is left. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

export function ThemeSwitch(): VNode {
  const [theme, setTheme] = useState(
    () => withStorage((storage) => storage.getItem(THEME_KEY)) ?? 'system',
  );
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  function cycle(): void {
    const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]!;
    withStorage((storage) => storage.setItem(THEME_KEY, next));
    setTheme(next);
  }
  return (
    <button class="button quiet" aria-label={`Theme: ${theme}`} onClick={cycle}>
      <Icon name="theme" />
      <span>Theme: {theme}</span>
    </button>
  );
}

export function LiveSwitch(): VNode {
  const isLive = useStore(live);
  const [tone, label] = useStaleness()?.error ? ['failed', 'Stale'] : ['succeeded', 'Live'];
  function toggle(): void {
    live.set(!isLive);
    if (!isLive) refresh();
  }
  return (
    <button class="button quiet" aria-label="Live updates" aria-pressed={isLive} onClick={toggle}>
      <i class="dot" data-tone={isLive ? tone : 'off'} />
      {isLive ? label : 'Not live'}
    </button>
  );
}
