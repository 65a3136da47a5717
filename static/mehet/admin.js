// The server counts a repeated form once, but the browser would show only its second answer. So none is sent.

const QUIET_MS = 3000;
const sentAt = new WeakMap();

addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (performance.now() - (sentAt.get(event.target) ?? -Infinity) < QUIET_MS) event.preventDefault();
  else sentAt.set(event.target, performance.now());
});
