// Tells a new press of a key from the echo of the last one. A worn switch chatters as it closes and as it opens, and a
// remote desktop sends a held key as a release and a press. Neither is marked as a repeat.

const BOUNCE_MS = 150;

const lastHeard = new Map();
const echoes = new WeakSet();

function hear(event) {
  const key = event.key?.toLowerCase();
  if (event.repeat || event.timeStamp - lastHeard.get(key) < BOUNCE_MS) echoes.add(event);
  lastHeard.set(key, event.timeStamp);
}

export const isBounce = (event) => echoes.has(event);

addEventListener("keydown", hear, true);
addEventListener("keyup", hear, true);
