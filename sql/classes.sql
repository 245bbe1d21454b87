-- The size of each decision class, and of its lower and upper approximations.
-- A row's membership in a class is c / n. Lower means membership >= beta; upper means membership > 1 - beta.
-- For any other concept, let the decision be 1 where its predicate is true and 0 elsewhere.
-- Run: after example.sql, or over your own decision_table.
WITH cells AS (
    SELECT attrs, decision, CAST(SUM(weight) AS DECIMAL(38, 0)) AS c
    FROM decision_table
    GROUP BY attrs, decision
), shares AS (
    SELECT decision, c, SUM(c) OVER (PARTITION BY attrs) AS n, 1 AS beta_numerator, 1 AS beta_denominator
    FROM cells
)
SELECT decision,
       SUM(c) AS size,
       SUM(CASE WHEN c * beta_denominator >= n * beta_numerator THEN n ELSE 0 END) AS lower_size,
       SUM(CASE WHEN (n - c) * beta_denominator < n * beta_numerator THEN n ELSE 0 END) AS upper_size
FROM shares
GROUP BY decision
