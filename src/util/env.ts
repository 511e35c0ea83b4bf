/** Looks up an environment variable. */
export type Env = (name: string) => string | undefined;

export const systemEnv: Env = (name) => Deno.env.get(name);
