/** Lower-case hex SHA-256. */
export function sha256(data: string | Uint8Array): string {
  // Loaded on first use: most commands hash nothing, and the module slows start-up.
  return process.getBuiltinModule("node:crypto").hash("sha256", data, "hex");
}
