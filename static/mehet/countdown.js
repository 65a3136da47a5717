// Counts down the seconds that are left to undo.

setInterval(() => {
  for (const countdown of document.querySelectorAll("[data-countdown]")) {
    countdown.dataset.ends ??= performance.now() + countdown.dataset.countdown * 1000 - 250;
    const seconds = Math.ceil((countdown.dataset.ends - performance.now()) / 1000);
    if (seconds > 0) countdown.firstElementChild.textContent = seconds;
    else countdown.remove();
  }
}, 250);
