// Saves a picture of the sample capture's report to the path that is given.

import { launch, makePage, withPage } from "./browser.js";
import { TPU } from "./inputs.js";

const browser = await launch();
const url = makePage("report", TPU, "--title", "Transformer training (synthetic sample)");
await withPage(browser, url, (page) => page.screenshot({ path: process.argv[2] }), {
  viewport: { width: 1280, height: 900 },
  deviceScaleFactor: 1.5,
});
await browser.close();
