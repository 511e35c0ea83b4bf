import { ROOT, type Workspace } from "./bellhop.ts";
import { assertSucceeded } from "./dispatch.ts";

/** Commits the checkout's files, as they are now, to a repository in `space`. Returns its URL. */
export async function commitCheckout(space: Workspace): Promise<string> {
  const git = ["git", "--git-dir=origin.git", `--work-tree=${ROOT}`];
  const commit = [...git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "all"];
  for (const command of [["git", "init", "--bare", "origin.git"], [...git, "add", "--all"], commit]) {
    assertSucceeded(await space.spawn(command).exit());
  }
  return `file://${space.path("origin.git")}`;
}
