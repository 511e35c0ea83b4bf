import { until, type Workspace } from "./bellhop.ts";

/** Runs nginx as one process, with this inside its `http` block. Resolves once it listens. */
export async function startNginx(space: Workspace, http: string) {
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) =>
    `${name}_temp_path .;`
  );
  const config = space.write(
    "nginx.conf",
    `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${temporary.join(" ")} ${http} }`,
  );
  const nginx = space.spawn(["/usr/sbin/nginx", "-p", space.dir, "-c", config, "-e", "stderr"]);
  await until(() => space.exists("nginx.pid") || nginx.hasExited, "nginx to start");
  if (nginx.hasExited) throw new Error(nginx.stderr);
  return nginx;
}
