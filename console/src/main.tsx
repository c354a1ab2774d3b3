import { render } from "preact";

import { App } from "./App";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/shell.css";
import "./styles/cards.css";
import "./styles/charts.css";
import "./styles/stage.css";

render(<App />, document.body);
