// It only shows notifications and opens their pages. It caches nothing, so no card is kept on the device.

addEventListener("install", () => skipWaiting());

addEventListener("push", (event) => {
  if (!event.data) return; // Safari has shown it by itself.
  const { title, navigate, ...options } = event.data.json().notification;
  const shown = { ...options, data: navigate, renotify: true, icon: "/static/mehet/icon-192.png" };
  event.waitUntil(registration.showNotification(title, shown));
});

addEventListener("notificationclick", (event) => {
  event.notification.close();
  const { pathname } = new URL(event.notification.data);
  event.waitUntil(clients.openWindow(new URL(pathname, location.origin)));
});
