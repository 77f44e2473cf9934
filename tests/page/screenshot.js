// Saves a picture of the sample capture's report to the path that is given.

import { launch, makePage, withPage } from "./browser.js";
import { TPU } from "./inputs.js";

const viewport = { width: 1280, height: 1000 };

async function saveDownToAdvice(page) {
  const { y, height } = await page.getByRole("region", { name: "Fix first" }).boundingBox();
  await page.screenshot({
    path: process.argv[2],
    clip: { x: 0, y: 0, width: viewport.width, height: y + height + 11 },
  });
}

const browser = await launch();
const url = makePage("report", TPU, "--title", "Transformer training (synthetic sample)");
await withPage(browser, url, saveDownToAdvice, { viewport, deviceScaleFactor: 1.5 });
await browser.close();
