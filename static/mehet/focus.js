// Moves the focus from row to row. A row that gets it unasked takes no key until there has been time to see it.

import { keepingAim } from "./aim.js";
import { FREEZE_MS, closePanel, heldBetween, panelOf, rows, showHeld } from "./rows.js";

let arrival = null; // The row that the focus last moved on to, the decided row that it came from, and when.

export const hasJustArrived = (li) => arrival?.li === li && performance.now() - arrival.at < FREEZE_MS;
export const decidedBefore = (li) => (li && arrival?.li === li && arrival.from?.isConnected ? arrival.from : null);
const isUndecided = (li) => li.querySelector('.row [data-key="a"]') !== null;

function goTo(li, { scrolls = true } = {}) {
  li.focus({ preventScroll: true, focusVisible: true });
  if (scrolls) keepingAim(null, () => li.scrollIntoView({ block: "nearest" }));
}

function neighbour(li, step, fits) {
  const all = step > 0 ? rows() : rows().reverse();
  return all.slice(all.indexOf(li) + 1).find(fits);
}

// Rows that wait behind "3 new" come out when the way leads past them, or when it ends.
function nextOrHeld(li, step, fits) {
  const next = neighbour(li, step, fits);
  if (next && !(step > 0 ? heldBetween(li, next) : heldBetween(next, li))) return next;
  const shown = showHeld();
  return neighbour(li, step, fits) ?? rows().find((row) => shown.includes(row) && fits(row));
}

export function move(li, step) {
  const next = nextOrHeld(li, step, () => true);
  arrival = null;
  if (next) goTo(next);
}

// After a click nothing may move, because the hand is on its way to the next button.
export function moveOn(from, { byPointer }) {
  const li = byPointer ? neighbour(from, 1, isUndecided) : nextOrHeld(from, 1, isUndecided);
  if (!li) return;
  if (!byPointer && panelOf(from)) closePanel(from);
  arrival = { li, from, at: performance.now() };
  goTo(li, { scrolls: !byPointer });
}

export function isInSight(li) {
  const covers = [...document.querySelectorAll(".bar, .list-head")];
  const upperEdge = Math.max(...covers.map((cover) => cover.getBoundingClientRect().bottom));
  // An open panel may be taller than the screen.
  const { top, bottom } = (panelOf(li) ? li : li.querySelector(".line")).getBoundingClientRect();
  return panelOf(li) ? bottom > upperEdge && top < innerHeight : top >= upperEdge - 1 && bottom <= innerHeight + 1;
}

export function bringIntoSight(li) {
  arrival = { li, from: decidedBefore(li), at: performance.now() };
  goTo(li);
}
