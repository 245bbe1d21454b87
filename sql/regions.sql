-- Each block's rough membership in a concept, and so its region. The decision is 1 inside the concept, else 0.
-- Run: after example.sql, or over your own decision_table.
WITH blocks AS (
    SELECT attrs,
           CAST(SUM(weight * decision) AS DECIMAL(38, 0)) AS c,
           CAST(SUM(weight) AS DECIMAL(38, 0)) AS n,
           1 AS beta_numerator, 1 AS beta_denominator
    FROM decision_table
    GROUP BY attrs
)
SELECT attrs,
       n AS size,
       c * 1e0 / n AS membership,
       CASE WHEN c * beta_denominator >= n * beta_numerator THEN 'positive'
            WHEN (n - c) * beta_denominator < n * beta_numerator THEN 'boundary'
            ELSE 'negative' END AS region
FROM blocks
