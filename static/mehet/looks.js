// Measures how long a row has been in sight, and sends that with its decision. Rows below the fold are not being read.

const list = document.getElementById("rows");
const seenSince = new WeakMap();
const inView = new Set();

function see(li) {
  if (!seenSince.has(li)) seenSince.set(li, performance.now());
}

// For a row whose terms or warnings have changed, or that was out of sight.
export function restartLook(li) {
  seenSince.delete(li);
  if (inView.has(li)) see(li);
}

const viewport = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) {
      inView.add(target);
      see(target);
    } else {
      inView.delete(target);
      seenSince.delete(target);
    }
  }
});

for (const li of list.children) viewport.observe(li);
new MutationObserver((changes) => {
  for (const { addedNodes, removedNodes } of changes) {
    for (const li of removedNodes) {
      viewport.unobserve(li);
      inView.delete(li);
    }
    for (const li of addedNodes) viewport.observe(li);
  }
}).observe(list, { childList: true });

list.addEventListener("focusin", (event) => see(event.target.closest("#rows > li") ?? list));
document.addEventListener("visibilitychange", () => inView.forEach(restartLook));

// It is a duration, so the two clocks need not agree.
document.body.addEventListener("htmx:configRequest", ({ detail }) => {
  const li = detail.elt.closest("#rows > li");
  if (!li || detail.verb !== "post") return;
  see(li);
  detail.headers["Mehet-Seen-For"] = Math.round(performance.now() - seenSince.get(li));
});
