import { fetchStatus, forgetAnswers, Unreachable } from "./api.js";
import { param, timeParams } from "./view.js";

/** Findings open and spans move by the clock alone, so answers hold no longer than this. */
const answersLastMillis = 30_000;

/** The status that the kept answers belong to. */
let held = { status: /** @type {Status | undefined} */ (undefined), fingerprint: "", times: "", since: 0 };

/**
 * Asks for the status, and forgets the answers that it outdates.
 * Its clock stands still while they hold, so that the questions stay the same.
 * While the server is away it gives the last status of these times, marked as stale.
 * @returns {Promise<Status>}
 */
export async function currentStatus() {
  const times = JSON.stringify([...timeParams, "timezone"].map(param));
  let fresh;
  try {
    fresh = await fetchStatus({ from: param("from"), at: param("at"), timezone: param("timezone") });
  } catch (error) {
    if (error instanceof Unreachable && held.status && held.times === times) return { ...held.status, stale: true };
    throw error;
  }
  const fingerprint = JSON.stringify([fresh.started_at, fresh.rows, fresh.damage, fresh.can_write]);
  const expired = Date.now() - held.since > answersLastMillis;
  if (!held.status || expired || fingerprint !== held.fingerprint || times !== held.times) {
    forgetAnswers();
    held = { status: fresh, fingerprint, times, since: Date.now() };
    return fresh;
  }
  held.status = { ...held.status, sources: fresh.sources };
  return held.status;
}

/** The last status that came, if any did. */
export const lastStatus = () => held.status;
