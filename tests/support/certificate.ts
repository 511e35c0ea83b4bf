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

/**
 * Makes NAME.pem, which expires at that second, for 127.0.0.1 and localhost. It is self-signed without an `issuer`.
 * NAME.key is kept if it exists. Only `openssl ca` takes an exact date.
 */
export async function issue(
  space: Workspace,
  name: string,
  expiry: number,
  { issuer = "", isAuthority = false } = {},
) {
  space.write("index.txt", "");
  space.write(
    "ca.cnf",
    `[ca]
    default_ca = own
    [own]
    database = index.txt
    new_certs_dir = .
    rand_serial = yes
    default_md = sha256
    policy = any
    x509_extensions = extensions
    [any]
    commonName = supplied
    [extensions]
    basicConstraints = CA:${isAuthority ? "TRUE" : "FALSE"}
    subjectAltName = IP:127.0.0.1, DNS:localhost`,
  );
  const end = new Date(expiry).toISOString().replace(/[-:T]|\.\d+/g, "");
  const signer = issuer ? `-cert ${issuer}.pem -keyfile ${issuer}.key` : `-selfsign -keyfile ${name}.key`;
  const { code, stderr } = await space.shell(
    `[ -e ${name}.key ] || openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256 -out ${name}.key
    openssl req -new -key ${name}.key -subj /CN=${name} -out request.csr &&
    openssl ca -batch -notext -config ca.cnf ${signer} -startdate 20200101000000Z -enddate ${end} -in request.csr -out ${name}.pem`,
  );
  assert.equal(code, 0, stderr);
  return space.read(`${name}.pem`);
}
