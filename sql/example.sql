-- A small decision table for trying the other files in this folder by hand.
--   attrs      stands for the condition columns B. In your own copy, write their names in its place.
--   decision   stands for the decision column or columns. It is never NULL.
--   weight     is how many rows this row counts as: 1, unless the table is already aggregated.
--   candidate  lets one query score several sets B side by side. For one set it is a constant.
--   others     and spread are used by check.sql and signal.sql, which explain them.
-- In the other files, a one-word comment opens a part that rsql fits to the engine, and an empty one closes it.
-- Run: this file first, in DuckDB, PostgreSQL or Spark SQL.
CREATE TEMPORARY VIEW decision_table AS
SELECT 0 AS candidate, attrs, others, decision, weight, 0.5 AS spread
FROM (VALUES ('x', 'p', 0, 2), ('y', 'p', 0, 1), ('y', 'p', 1, 1), ('y', 'q', 1, 1), ('z', 'q', 1, 2))
    AS example(attrs, others, decision, weight)
