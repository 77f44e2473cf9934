// The one tooltip that all charts share.

import { el, facts, fill } from "./dom.js";

const tooltip = el("div", { class: "tooltip", role: "tooltip", hidden: true });

/**
 * @param {{clientX: number, clientY: number}} place
 * @param {string} title
 * @param {Parameters<typeof facts>[0]} pairs
 */
export function showTooltip({ clientX, clientY }, title, pairs) {
  const GAP = 14;
  if (!tooltip.isConnected) document.body.append(tooltip);
  fill(tooltip, el("strong", {}, title), facts(pairs));
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = clientX + GAP + width < innerWidth ? clientX + GAP : clientX - GAP - width;
  const top = clientY + GAP + height < innerHeight ? clientY + GAP : clientY - GAP - height;
  tooltip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}
