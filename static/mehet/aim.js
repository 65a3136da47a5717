// Notices when what lies under a resting pointer is exchanged. However long ago that was, the hand has not aimed anew.

const NEW_AIM_PX = 24;

let pointer = null;
let lost = null; // Where the pointer rested, and what it was on.

function target() {
  const element = pointer && document.elementFromPoint(pointer.x, pointer.y);
  const li = element?.closest("#rows > li");
  const control = element?.closest("a, button");
  const act = control?.form?.getAttribute("action") ?? control?.getAttribute("href");
  return { li, what: [li?.dataset.proposal, li?.dataset.version, act, control?.value].join(" ") };
}

// `asked` is the row whose answer this is. A person expects that row to change under their hand.
export function keepingAim(asked, change) {
  const before = target();
  change();
  const after = target();
  if (asked && before.li === asked && after.li === asked) lost = null;
  else if (lost?.what === after.what) lost = null;
  else if (before.what !== after.what && before.li) lost ??= { ...pointer, what: before.what };
}

// It is true once. The person has then been told, and their next click is meant.
export function hasLostAim() {
  const wasLost = lost !== null;
  lost = null;
  return wasLost;
}

addEventListener("pointermove", (event) => {
  pointer = event.pointerType === "touch" ? null : { x: event.clientX, y: event.clientY };
  if (lost && !(pointer && Math.hypot(pointer.x - lost.x, pointer.y - lost.y) < NEW_AIM_PX)) lost = null;
});
addEventListener("wheel", () => (lost = null), { passive: true });
document.documentElement.addEventListener("pointerleave", () => (pointer = lost = null));
