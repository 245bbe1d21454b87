-- The size of each decision class, and of its lower and upper approximations.
-- A row's membership in a class is c / n. Lower means that it is 1, and upper that it is above 0.
-- For any other concept, let the decision be 1 where its predicate is true and 0 elsewhere.
-- For a variable precision beta, write c >= beta * n for the lower test, and c > (1 - beta) * n for the upper.
-- Run: after example.sql, or over your own decision_table.
WITH cells AS (
    SELECT attrs, decision, CAST(SUM(weight) AS /*wide*/DECIMAL(38, 0)/**/) AS c
    FROM decision_table
    GROUP BY attrs, decision
), shares AS (
    SELECT decision, c, SUM(c) OVER (PARTITION BY attrs) AS n
    FROM cells
)
SELECT decision,
       SUM(c) AS size,
       SUM(CASE WHEN /*lower*/c = n/**/ THEN n ELSE 0 END) AS lower_size,
       SUM(CASE WHEN /*upper*/c > 0/**/ THEN n ELSE 0 END) AS upper_size
FROM shares
GROUP BY decision
