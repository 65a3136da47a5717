// Signs this browser up for Web Push. Browsers change the address without a word, so each page checks it.

const settings = document.querySelector("meta[name=push]");
const CHOICE = `mehet-push-${settings?.dataset.member}`; // Holds the address that the server was last given.
const isPossible = Boolean(settings) && "serviceWorker" in navigator && "PushManager" in window;

export const isPushOn = () => isPossible && Notification.permission === "granted" && localStorage.getItem(CHOICE) !== null;

function serverKey() {
  return Uint8Array.from(atob(settings.content.replaceAll("-", "+").replaceAll("_", "/")), (each) => each.charCodeAt(0));
}

async function subscription() {
  await navigator.serviceWorker.register(settings.dataset.worker);
  const { pushManager } = await navigator.serviceWorker.ready;
  const old = await pushManager.getSubscription();
  if (old && String(new Uint8Array(old.options.applicationServerKey)) !== String(serverKey())) await old.unsubscribe();
  return pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: serverKey() });
}

async function signUp({ always }) {
  const { endpoint, keys } = (await subscription()).toJSON();
  if (!always && "known" in settings.dataset && localStorage.getItem(CHOICE) === endpoint) return;
  const body = new URLSearchParams({ endpoint, ...keys, csrfmiddlewaretoken: settings.dataset.token });
  const response = await fetch(settings.dataset.url, { method: "POST", body });
  if (response.status !== 204) throw new Error(response.status === 422 ? await response.text() : response.status);
  localStorage.setItem(CHOICE, endpoint);
}

function say(name, detail = "") {
  const notice = document.getElementById("push-notice");
  notice.textContent = `${notice.dataset[name]} ${detail}`.trim();
  notice.hidden = false;
}

async function turnOn(button) {
  button.disabled = true;
  try {
    if ((await Notification.requestPermission()) !== "granted") return say("blocked");
    await signUp({ always: true });
    location.reload();
  } catch (error) {
    say("failed", error.message);
  } finally {
    button.disabled = false;
  }
}

const offer = document.getElementById("push-on");
if (offer && !isPossible) say("impossible");
else if (offer) {
  offer.hidden = isPushOn() && document.querySelector("[data-this-device]") !== null;
  offer.addEventListener("click", () => turnOn(offer));
  document.querySelector("[data-this-device] [name=remove]")?.addEventListener("click", () => localStorage.removeItem(CHOICE));
}
if (isPushOn()) signUp({ always: false }).catch(console.warn);
