// After a run of hasty approvals the server draws other buttons. Rows that it drew before then have to be fetched again.

const isHasty = () => document.getElementById("pace")?.dataset.pace === "hasty";
let wasHasty = isHasty();

// Its button may be about to turn into Review.
export const isDrawnBeforeHaste = (li) => isHasty() && li.dataset.pace !== "hasty";

// It is true once for each change.
export function hasPaceChanged() {
  const hasChanged = isHasty() !== wasHasty;
  wasHasty = isHasty();
  return hasChanged;
}
