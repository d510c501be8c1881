import 'uplot/dist/uPlot.min.css';
import './styles/base.css';
import './styles/frame.css';
import './styles/parts.css';
import './styles/forms.css';
import './styles/box-office.css';
import { render } from 'preact';
import { LocationProvider } from 'preact-iso/router';
import { App } from './app.js';

/** When the focused element leaves the page, such as the button of an order that was refunded, the heading takes over. */
function keepFocus(): void {
  let focused: Element | undefined;
  document.addEventListener('focusin', ({ target }) => (focused = target as Element));
  new MutationObserver(() => {
    if (focused?.isConnected !== false || document.activeElement !== document.body) return;
    document.querySelector('h1')?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}

keepFocus();

// A browser fetches the icon again when the URL changes, and a relative link would then lead elsewhere.
const icon = document.querySelector<HTMLLinkElement>('link[rel=icon]')!;
icon.setAttribute('href', icon.href);

render(
  <LocationProvider>
    <App />
  </LocationProvider>,
  document.body.appendChild(document.createElement('div')),
);
