-- How much better than chance a split of the blocks of U/B by more columns (`others`) sorts the decisions.
-- A block's Gini impurity is g = n - sum(c^2) / n. Were its n rows dealt at random into k parts, the parts
-- would keep (n - k) * spread of it on average, where spread = g / (n - 1).
--   excess    the impurity removed beyond that: about 0 for an irrelevant column, however many values it has
--   expected  and variance: the mean and variance of what a random split removes. The second term of the
--             variance is for a rare decision, which by chance can get a small part to itself
--   conflicts the pairs with different decisions that the split leaves together
-- Sums are in whole millionths, so that they do not depend on the order of the rows.
-- Run: after example.sql, or over your own decision_table.
WITH cells AS (
    SELECT candidate, attrs, others, MAX(spread) AS spread, SUM(weight) * /*one*/1e0/**/ AS c
    FROM decision_table
    GROUP BY candidate, attrs, others, decision
), parts AS (
    SELECT candidate, attrs, MAX(spread) AS spread, SUM(c) AS n, SUM(c) * SUM(c) - SUM(c * c) AS conflicts
    FROM cells
    GROUP BY candidate, attrs, others
), blocks AS (
    SELECT candidate, MAX(spread) AS spread, SUM(n) AS n, COUNT(*) AS k, SUM(conflicts) AS conflicts,
           SUM(FLOOR(conflicts / n * 1000000 + 0.5)) AS kept,
           SUM(FLOOR(1000000 / n)) / 1000000 - (COUNT(*) * COUNT(*) + 2 * COUNT(*) - 2) / SUM(n) AS unevenness
    FROM parts
    GROUP BY candidate, attrs
)
SELECT candidate,
       SUM(FLOOR((n - k) * spread * 1000000 + 0.5) - kept) AS excess,
       SUM(FLOOR((k - 1) * spread * 1000000 + 0.5)) AS expected,
       SUM(FLOOR((2 * (k - 1) * spread + 2 * GREATEST(1 - 3 * spread, 0) * GREATEST(unevenness, 0))
                 * spread * (n - k) / (n - 1) * 1000000 + 0.5)) AS variance,
       SUM(conflicts) AS conflicts,
       SUM(n - k) AS paired_rows
FROM blocks
GROUP BY candidate
