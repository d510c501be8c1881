import 'uplot/dist/uPlot.min.css';
import './styles/base.css';
import './styles/frame.css';
import './styles/parts.css';
import './styles/forms.css';
import { render } from 'preact';
import { LocationProvider } from 'preact-iso/router';
import { App } from './app.js';
import { keepFocus } from './keep-focus.js';

keepFocus();

render(
  <LocationProvider>
    <App />
  </LocationProvider>,
  document.body.appendChild(document.createElement('div')),
);
