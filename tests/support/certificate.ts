import assert from "node:assert/strict";
import type { Workspace } from "./bellhop.ts";

/** Makes an authority, in the workspace's `ca.pem`, and a certificate from it for 127.0.0.1. */
export async function loopbackCertificate(space: Workspace): Promise<{ cert: string; key: string }> {
  const request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
  const { code, stderr } = await space.shell(`${request} -subj /CN=test-ca -keyout ca.key -out ca.pem &&
    ${request} -subj /CN=test -CA ca.pem -CAkey ca.key -keyout server.key -out server.pem \
      -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE`);
  assert.equal(code, 0, stderr);
  return { cert: space.read("server.pem"), key: space.read("server.key") };
}

/** What `openssl req -x509` makes by default, in NAME.pem: self-signed and marked CA:TRUE, for localhost. */
export async function selfSignedCertificate(space: Workspace, name: string, { expired = false } = {}) {
  const { code, stderr } = await space.shell(
    `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout ${name}.key |
      openssl x509 -key ${name}.key -days ${expired ? -1 : 30} -out ${name}.pem`,
  );
  assert.equal(code, 0, stderr);
  return { cert: space.read(`${name}.pem`), key: space.read(`${name}.key`) };
}
