import { render } from 'preact';
import { App } from './app.js';
import { watchAim } from './shared/aim.js';
import { keepFocus } from './shared/focus.js';
import { dropRepeats } from './shared/repeats.js';
import { keepScrollPositions } from './shared/scroll.js';

dropRepeats();
watchAim();
keepFocus();
keepScrollPositions();
render(<App />, document.getElementById('app')!);
