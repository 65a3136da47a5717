// Runs the browser's passkey dialog for a form with data-passkey. allauth's webauthnJSON does the encoding.
const isIpAddress = /^[\d.]+$|^\[/.test(location.hostname);
const canWork = Boolean(window.PublicKeyCredential) && !isIpAddress;

for (const each of document.querySelectorAll("[data-with-passkeys]")) each.hidden = !canWork;
for (const each of document.querySelectorAll("[data-without-passkeys]")) each.hidden = canWork;

async function ask(form) {
  const response = await fetch(form.action, { headers: { Accept: "application/json" }, redirect: "manual" });
  const isSentOn = response.type === "opaqueredirect" || response.status === 401;
  const { creation_options: creation, request_options: request } = isSentOn ? {} : await response.json();
  // Another tab has moved on, or the sign-in has run out. The server knows where this page leads now.
  if (!creation && !request) return location.reload();
  const credential = await (creation ? webauthnJSON.create(creation) : webauthnJSON.get(request));
  form.elements.credential.value = JSON.stringify(credential);
  // Another tab may have signed in or out since this page was drawn, which replaces the token.
  const token = document.cookie.match(/(?:^|; )csrftoken=(\w+)/);
  if (token) form.elements.csrfmiddlewaretoken.value = token[1];
  form.submit();
}

for (const form of document.querySelectorAll("form[data-passkey]")) {
  const failure = form.querySelector("[role=alert]");
  let isBusy = false;
  addEventListener("pageshow", () => (isBusy = false));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = failure.hidden = true;
    try {
      await ask(form);
    } catch (error) {
      failure.textContent = error.name === "InvalidStateError" ? failure.dataset.known : failure.dataset.failed;
      isBusy = failure.hidden = false;
    }
  });
}
