-- Entropy without rounding: N * H(D given B) is the sum of times * m * log2(m) over these rows.
-- A sum of floats depends on the order of its terms. These counts do not, so equal entropies tie exactly.
-- Run: after example.sql, or over your own decision_table.
WITH cells AS (
    SELECT candidate, attrs, SUM(weight) AS c
    FROM decision_table
    GROUP BY candidate, attrs, decision
), terms AS (
    SELECT candidate, SUM(c) AS m, 1 AS sign FROM cells GROUP BY candidate, attrs
    UNION ALL
    SELECT candidate, c, -1 FROM cells
)
SELECT candidate, m, SUM(sign) AS times
FROM terms
GROUP BY candidate, m
