// Judges from a push whether a row that this page lacks may belong on it. Where it cannot tell, the row may.

import { list } from "./rows.js";

function isInRange(position) {
  const { after, upTo } = document.getElementById("pager").dataset;
  const isBefore = (one, other) => ("descending" in list.dataset ? one > other : one < other);
  return !position || ((!after || isBefore(after, position)) && (!upTo || !isBefore(upTo, position)));
}

export function belongsOnPage({ state, audience, isUndoable, needsAttention, positions }) {
  if (needsAttention) return true; // Its count is on every page, and must not wait.
  const { holds, mark, order } = list.dataset;
  const isForMe = !mark || audience === "*" || audience.includes(mark);
  if (isUndoable && holds === "pending") return isForMe; // The queue also shows what can still be undone.
  return (holds === "all" || holds === state) && isForMe && isInRange(positions[order]);
}
