-- DuckDB's side of the load: read the log named by $LOG, drop repeats, derive sizes and resizes, and persist.
-- It does less than Tidemark: it keeps no originals, hashes and checks nothing, and pairs by time alone.
SET preserve_insertion_order = false;

CREATE TABLE events AS
SELECT DISTINCT time AS logged_at, lower(resourceId) AS account, operationName = 'PoolResizeCompleteEvent' AS is_end, properties.*
FROM read_json(getenv('LOG'), format = 'newline_delimited', columns = {
    operationName: 'VARCHAR', resourceId: 'VARCHAR', time: 'TIMESTAMP',
    properties: 'STRUCT(
        id VARCHAR, nodeDeallocationOption VARCHAR, enableAutoScale BOOLEAN, isAutoPool BOOLEAN,
        currentDedicatedNodes INTEGER, currentLowPriorityNodes INTEGER, targetDedicatedNodes INTEGER, targetLowPriorityNodes INTEGER,
        startTime TIMESTAMP, endTime TIMESTAMP, resultCode VARCHAR, resultMessage VARCHAR)'});

CREATE TABLE sizes AS
WITH reports AS (SELECT *, lower(id) AS pool, coalesce(endTime, logged_at) AS since FROM events)
SELECT account, pool, since, lead(since) OVER (PARTITION BY account, pool ORDER BY since) AS until,
    currentDedicatedNodes AS dedicated, currentLowPriorityNodes AS spot,
    targetDedicatedNodes AS target_dedicated, targetLowPriorityNodes AS target_spot
FROM reports
ORDER BY account, pool, since;

CREATE TABLE resizes AS
SELECT ends.account, lower(ends.id) AS pool, ends.startTime AS started_at, ends.endTime AS ended_at,
    epoch_ms(ends.endTime - ends.startTime) AS duration_ms, ends.resultCode AS outcome,
    starts.currentDedicatedNodes AS from_dedicated, starts.currentLowPriorityNodes AS from_spot,
    ends.currentDedicatedNodes AS to_dedicated, ends.currentLowPriorityNodes AS to_spot
FROM (SELECT * FROM events WHERE is_end) AS ends
ASOF LEFT JOIN (SELECT * FROM events WHERE NOT is_end) AS starts
    ON starts.account = ends.account AND lower(starts.id) = lower(ends.id) AND starts.logged_at <= ends.endTime;

CHECKPOINT;
