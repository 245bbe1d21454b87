-- The partition U/B: one row for each block of rows that are equal on every attribute.
-- Run: after example.sql, or over your own decision_table.
SELECT attrs, SUM(weight) AS size
FROM decision_table
GROUP BY attrs
