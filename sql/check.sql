-- For each block of U/B, whether merging its blocks of U/C loses something under each measure (1) or not (0).
-- B preserves a measure when no block has a 1. Here `others` stands for the columns of C outside B.
-- Run: after example.sql, or over your own decision_table.
WITH cells AS (
    SELECT attrs, others, decision, CAST(SUM(weight) AS /*wide*/DECIMAL(38, 0)/**/) AS c
    FROM decision_table
    GROUP BY attrs, others, decision
), compared AS (
    SELECT attrs, c,
           SUM(c) OVER (PARTITION BY attrs, others) AS n,
           COUNT(*) OVER (PARTITION BY attrs, others) AS decisions,
           SUM(c) OVER (PARTITION BY attrs, decision) AS merged_c,
           SUM(c) OVER (PARTITION BY attrs) AS merged_n,
           DENSE_RANK() OVER (PARTITION BY attrs ORDER BY decision) AS nth_decision
    FROM cells
)
SELECT attrs,
       SUM(c) AS size,
       CASE WHEN MAX(nth_decision) > 1 AND MIN(decisions) = 1 THEN 1 ELSE 0 END AS loses_dependency,
       CASE WHEN MAX(nth_decision) > MIN(decisions) THEN 1 ELSE 0 END AS loses_decisions,
       MAX(CASE WHEN c * merged_n <> merged_c * n THEN 1 ELSE 0 END) AS loses_entropy,
       CASE WHEN MAX(nth_decision) > 1 AND MIN(n) < SUM(c) THEN 1 ELSE 0 END AS loses_granularity
FROM compared
GROUP BY attrs
