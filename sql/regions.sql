-- Each block's rough membership in a concept, and so its region. The decision is 1 inside the concept, else 0.
-- For a variable precision beta, write c >= beta * n for the lower test, and c > (1 - beta) * n for the upper.
-- Run: after example.sql, or over your own decision_table.
WITH blocks AS (
    SELECT attrs,
           CAST(SUM(weight * decision) AS /*wide*/DECIMAL(38, 0)/**/) AS c,
           CAST(SUM(weight) AS /*wide*/DECIMAL(38, 0)/**/) AS n
    FROM decision_table
    GROUP BY attrs
)
SELECT attrs,
       n AS size,
       c * /*one*/1e0/**/ / n AS membership,
       CASE WHEN /*lower*/c = n/**/ THEN 'positive'
            WHEN /*upper*/c > 0/**/ THEN 'boundary'
            ELSE 'negative' END AS region
FROM blocks
