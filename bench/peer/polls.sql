-- DuckDB's side of loading polls: read the files that $POLLS matches, and keep one row for each pool in each poll.
-- It does less than Tidemark: it keeps no originals or formulas, hashes and checks nothing, and derives no resizes.
SET preserve_insertion_order = false;

CREATE TYPE node_counts AS STRUCT(
    running INTEGER, idle INTEGER, starting INTEGER, leavingPool INTEGER, preempted INTEGER, unusable INTEGER);

-- A file has two arrays. The pools' items have an id, and the node counts' a poolId.
CREATE TEMPORARY TABLE items AS
SELECT strptime(parse_filename(filename), '%Y%m%dT%H%M%SZ.json') AS polled_at, unnest(items, max_depth := 2)
FROM read_json(getenv('POLLS'), filename = true, format = 'unstructured', records = false, columns = {
    items: 'STRUCT(
        id VARCHAR, vmSize VARCHAR, state VARCHAR, allocationState VARCHAR, allocationStateTransitionTime TIMESTAMP,
        currentDedicatedNodes INTEGER, currentLowPriorityNodes INTEGER, targetDedicatedNodes INTEGER, targetLowPriorityNodes INTEGER,
        autoScaleRun STRUCT("timestamp" TIMESTAMP, results VARCHAR),
        poolId VARCHAR, dedicated node_counts, lowPriority node_counts)[]'});

CREATE TABLE polls AS
SELECT polled_at, pools.id AS pool, pools.vmSize AS vm_size, pools.state,
    pools.allocationState AS allocation, pools.allocationStateTransitionTime AS allocation_since,
    pools.currentDedicatedNodes AS dedicated, pools.currentLowPriorityNodes AS spot,
    pools.targetDedicatedNodes AS target_dedicated, pools.targetLowPriorityNodes AS target_spot,
    pools.autoScaleRun AS evaluation, counts.dedicated AS dedicated_states, counts.lowPriority AS spot_states
FROM items AS pools JOIN items AS counts USING (polled_at)
WHERE counts.poolId = pools.id
ORDER BY polled_at;

CHECKPOINT;
