import type { Finding } from "./requirements.ts";

/** A managed service, where neither `SET PERSIST` nor a server flag can be used. */
export type Hosting = "aurora" | "rds" | "azure";

/** What gives each away. A host name may not, behind a CNAME, a tunnel or a proxy. */
export const HOSTING_VARIABLES = ["aurora_version", "basedir", "aad_auth_only"] as const;

export function hostingOf(variables: ReadonlyMap<string, string>, host: string): Hosting | undefined {
  if (variables.has("aurora_version") || variables.get("basedir")?.includes("mysql_aurora")) return "aurora";
  if (variables.get("basedir")?.includes("/rdsdbbin/") || /\.rds\.amazonaws\.com(?:\.cn)?\.?$/i.test(host))
    return "rds";
  const isAzure = variables.has("aad_auth_only") || variables.get("version")?.includes("-azure");
  return isAzure || /\.mysql\.database\.azure\.com\.?$/i.test(host) ? "azure" : undefined;
}

const WHERE_TO_SET: Record<Hosting, string> = {
  aurora: "in the DB cluster parameter group, not the instance's, and reboot the writer.",
  rds: "in the DB parameter group, and reboot the instance if that shows pending-reboot.",
  azure: "under Server parameters, one after the other, and restart the server if the portal asks for that.",
};

/** On a managed service, offers only the fix that can be made there. */
export function asHosted<Found extends Finding>(finding: Found, hosting: Hosting | undefined): Found {
  const parameters = hosting === "azure" ? (finding.azure ?? finding.rds) : finding.rds;
  if (hosting === undefined || parameters === undefined) return finding;
  const advice = `Set ${parameters.join(", ")} ${WHERE_TO_SET[hosting]}`;
  return { ...finding, sql: undefined, flags: undefined, rds: undefined, advice };
}
