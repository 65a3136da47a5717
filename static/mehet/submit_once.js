// Signing in replaces the session and the CSRF token, so the second half of a double click would be refused.
const PAUSE_MS = 5000;
let sent = new WeakSet();

addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented) return;
  if (sent.has(form)) return event.preventDefault();
  sent.add(form);
  setTimeout(() => sent.delete(form), PAUSE_MS);
});
addEventListener("pageshow", () => (sent = new WeakSet()));
