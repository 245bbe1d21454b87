-- Labels, under each measure, for the blocks of U/C that hold more than one decision. Here attrs is all of C,
-- and decisions are numbered from 0. Every other block's label is its decision, so these are negative.
-- A set B preserves a measure exactly when it determines the label.
-- Run: after example.sql, or over your own decision_table.
WITH cells AS (
    SELECT attrs, decision, SUM(weight) AS c
    FROM decision_table
    GROUP BY attrs, decision
), sized AS (
    SELECT attrs, decision, CAST(c AS DECIMAL(20, 0)) * 1000000000000 AS scaled,
           CAST(SUM(c) OVER (PARTITION BY attrs) AS DECIMAL(20, 0)) AS n,
           COUNT(*) OVER (PARTITION BY attrs) AS decisions
    FROM cells
), shares AS (
    -- The first 24 decimal digits of c / n, by long division. They tell apart all fractions with n < 10^12.
    SELECT attrs, decision,
           CAST(ROUND((scaled - scaled % n) / n) AS BIGINT) AS high,
           CAST(ROUND((scaled % n * 1000000000000 - scaled % n * 1000000000000 % n) / n) AS BIGINT) AS low
    FROM sized
    WHERE decisions > 1
), listed AS (
    SELECT attrs,
           ROW_NUMBER() OVER (PARTITION BY attrs ORDER BY decision DESC) AS from_last,
           ARRAY_AGG(decision) OVER so_far AS decision_set,
           ARRAY_AGG(high) OVER so_far AS highs,
           ARRAY_AGG(low) OVER so_far AS lows
    FROM shares
    WINDOW so_far AS (PARTITION BY attrs ORDER BY decision)
)
SELECT attrs,
       -1 AS by_dependency,
       -DENSE_RANK() OVER (ORDER BY decision_set) AS by_decisions,
       -DENSE_RANK() OVER (ORDER BY decision_set, highs, lows) AS by_entropy,
       -ROW_NUMBER() OVER (ORDER BY attrs) AS by_granularity
FROM listed
WHERE from_last = 1
