import type { DetailedPeerCertificate, TLSSocket } from "node:tls";

/** Hears of a handshake with `url`, verified or not. Calling `expiry` costs a third as much as the handshake did. */
export type OnCertificate = (url: URL, expiry: () => number) => void;

/** When the first certificate expires, of the server's and those that vouch for it. */
export function chainExpiry(socket: TLSSocket): number {
  // Deno links the certificates in the order in which they were sent, whoever issued them.
  const sent = new Set<DetailedPeerCertificate>();
  for (let each = socket.getPeerCertificate(true); each && !sent.has(each); each = each.issuerCertificate) {
    sent.add(each);
  }
  const [leaf, ...others] = Array.from(sent, ({ subject, issuer, valid_to }) => ({
    subject: JSON.stringify(subject),
    issuer: JSON.stringify(issuer),
    expiry: Date.parse(valid_to),
  }));
  // If the chain was verified although a certificate has expired, there is a path without that one.
  const usable = others.filter(({ expiry }) => !socket.authorized || expiry > Date.now());
  // Of two for one name, a client can use the one that lasts longer.
  const issuers = new Map(usable.sort((a, b) => a.expiry - b.expiry).map((each) => [each.subject, each]));
  let earliest = leaf.expiry;
  for (let each = issuers.get(leaf.issuer); each; each = issuers.get(each.issuer)) {
    issuers.delete(each.subject);
    earliest = Math.min(earliest, each.expiry);
  }
  return earliest;
}

/** Why the certificate was not verified, as an error with Node's code for that. */
export function refusalOf(socket: TLSSocket): Error {
  let code = String(socket.authorizationError);
  // Deno gives this code for a certificate of a known issuer too, if it is out of date.
  if (code === "UNABLE_TO_VERIFY_LEAF_SIGNATURE") {
    if (chainExpiry(socket) < Date.now()) code = "CERT_HAS_EXPIRED";
    else if (Date.parse(socket.getPeerCertificate().valid_from) > Date.now()) code = "CERT_NOT_YET_VALID";
  }
  return Object.assign(new Error(`invalid peer certificate: ${code}`), { code });
}
