import { conformanceSuite } from "../support/aviso/conformance/suite.ts";
import { RealServer } from "../support/aviso/real_server.ts";

for (const backend of ["in_memory", "jetstream"] as const) {
  conformanceSuite(backend, {
    isInMemory: backend === "in_memory",
    start: (settings) => RealServer.start({ ...settings, backend }),
  });
}
