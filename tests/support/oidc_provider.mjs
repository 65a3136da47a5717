// The oidc-provider package on loopback. POST /script says who signs in next, and which endpoint is down.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const [library, ...redirectUris] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(library));
let script = {};

const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const issuer = `http://127.0.0.1:${server.address().port}`;
const provider = new Provider(issuer, {
  cookies: { keys: ["for tests"] },
  clients: [{ client_id: "mehet", client_secret: "secret", redirect_uris: redirectUris }],
  claims: { email: ["email", "email_verified", "xms_edov"], profile: ["preferred_username"] },
  conformIdTokenClaims: false,
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
  findAccount: (context, sub) => ({ accountId: sub, claims: (use) => ({ sub, ...script[use] }) }),
});
const serveProvider = provider.callback();

async function signIn(request, response) {
  if (script.error) return provider.interactionFinished(request, response, script.error);
  const grant = new provider.Grant({ accountId: script.sub, clientId: "mehet" });
  grant.addOIDCScope("openid email profile");
  const result = { login: { accountId: script.sub }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

server.on("request", async (request, response) => {
  if (request.url === "/script") {
    script = await json(request);
    response.end();
  } else if (script.down && request.url.startsWith(script.down)) {
    response.writeHead(503).end();
  } else if (request.url.startsWith("/interaction/")) {
    await signIn(request, response);
  } else {
    serveProvider(request, response);
  }
});
console.log(issuer);
