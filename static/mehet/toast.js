const TOAST_MS = 8000;
const DROPPED_MS = 3000;

export const toast = document.getElementById("toast");
let timer;

export function tell(text, milliseconds = TOAST_MS) {
  toast.hidden = false;
  toast.textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => (toast.hidden = true), milliseconds);
}

// A key or a click that did not count says so, or the person would go on as if it had.
export function showDropped(li, why) {
  if (toast.hidden || why !== "twice") tell(toast.dataset[why], DROPPED_MS);
  if (!li) return;
  li.dataset.dropped = why;
  setTimeout(() => delete li.dataset.dropped, 600);
}
