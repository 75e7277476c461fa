// Records as the services send them.

import { serve } from "./server.js";

/** @param {number} minutes */
export const onMarch2 = (minutes) => new Date(Date.UTC(2026, 2, 2, 0, minutes)).toISOString();

/** @param {number} minutes */
export const ago = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();

/**
 * A resize that ended.
 * @param {string} id
 * @param {number} size
 */
export const resized = (id, size, startTime = onMarch2(0), endTime = onMarch2(2), target = size) => ({
  id,
  currentDedicatedNodes: size,
  targetDedicatedNodes: target,
  currentLowPriorityNodes: 0,
  targetLowPriorityNodes: 0,
  startTime,
  endTime,
  resultCode: "Success",
});

/**
 * @param {string} id
 * @param {string} time
 */
export const resizing = (id, time) => ({
  time,
  category: "ServiceLog",
  operationName: "PoolResizeStartEvent",
  properties: { id, currentDedicatedNodes: 1, targetDedicatedNodes: 8, currentLowPriorityNodes: 0, targetLowPriorityNodes: 0 },
});

/**
 * @param {string} id
 * @param {number} size
 * @param {number} since In minutes.
 */
export const polled = (id, size, since) => ({
  id,
  allocationState: "steady",
  allocationStateTransitionTime: onMarch2(since),
  currentDedicatedNodes: size,
  targetDedicatedNodes: size,
  currentLowPriorityNodes: 0,
  targetLowPriorityNodes: 0,
});

/**
 * A task that ran for ten minutes.
 * @param {string} poolId
 * @param {number} since In minutes.
 */
export const ranTask = (poolId, since) => ({
  time: onMarch2(since + 10),
  category: "ServiceLog",
  operationName: "TaskCompleteEvent",
  properties: {
    jobId: "nightly",
    id: `task-${since}`,
    nodeInfo: { poolId, nodeId: "node-1" },
    executionInfo: { startTime: onMarch2(since), endTime: onMarch2(since + 10), exitCode: 0 },
  },
});

/**
 * An HPC job's use of one core.
 * @param {number} job
 * @param {number} core
 */
export const allocated = (job, core) => ({
  JobID: job,
  NodeName: "N1",
  UniqueCoreID: core,
  StartTime: "2026-03-02 00:00:00.000",
  EndTime: null,
});

/**
 * Polls of single pools stop from 02:00 to 12:00.
 * The pool kept is resized between two polls and in the gap, and lost is never heard of again.
 */
export async function serveWithGap() {
  const server = await serve();
  for (let minutes = 0; minutes <= 120; minutes += 10) {
    const kept = minutes < 35 ? polled("kept", 2, 0) : polled("kept", 5, 35);
    await server.load([kept, polled("lost", 7, 0)], `account=lab&at=${onMarch2(minutes)}`);
  }
  for (const minutes of [720, 730, 740]) await server.load([polled("kept", 1, 400)], `account=lab&at=${onMarch2(minutes)}`);
  return server;
}
