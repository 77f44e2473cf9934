// Times a report of 50,000 distinct ops: writing it, opening each view, and scrolling.

import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { launch, makePage, withPage } from "./browser.js";
import { gpuTrace, manyOps } from "./inputs.js";

const RUNS = 3;
const median = (values) => values.sort((a, b) => a - b)[Math.floor(values.length / 2)];

/** In milliseconds, over all threads of the page's process. Other work on the machine changes it little. */
async function cpuTime(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable");
  const { metrics } = await session.send("Performance.getMetrics");
  return 1000 * metrics.find(({ name }) => name === "ProcessTime").value;
}

const trace = gpuTrace("many.json", manyOps(50_000));
const start = performance.now();
const url = makePage("report", trace);
const megabytes = statSync(fileURLToPath(url)).size / 1e6;
console.log(`writing: ${(performance.now() - start).toFixed(0)} ms, ${megabytes.toFixed(1)} MB`);

const browser = await launch();
const options = { viewport: { width: 1440, height: 900 } };
for (const view of ["overview", "profile", "flame", "roofline", "ops"]) {
  const [times, cpuTimes] = [[], []];
  for (let run = 0; run < RUNS; ++run) {
    // From the start of navigation until the view is drawn.
    const measure = async (page) => {
      times.push(await page.evaluate(() => performance.now()));
      cpuTimes.push(await cpuTime(page));
    };
    await withPage(browser, `${url}#view=${view}`, measure, options);
  }
  console.log(`opening ${view}: ${median(times).toFixed(0)} ms, ${median(cpuTimes).toFixed(0)} ms of CPU`);
}

async function scroll(page) {
  const before = await cpuTime(page);
  const frames = await page.getByRole("grid").evaluate(async (grid) => {
    const stamps = [];
    for (let frame = 0; frame <= 300; ++frame) {
      grid.scrollTop += 100;
      stamps.push(await new Promise(requestAnimationFrame));
    }
    return stamps.slice(1).map((stamp, i) => stamp - stamps[i]);
  });
  const late = frames.filter((time) => time > 25).length;
  console.log(
    `scrolling 100 px a frame: ${median(frames).toFixed(1)} ms a frame, ${late} of ${frames.length} over 25 ms`,
  );
  console.log(`CPU for a frame: ${(((await cpuTime(page)) - before) / frames.length).toFixed(1)} ms`);
}
await withPage(browser, `${url}#view=ops`, scroll, options);
await browser.close();
