-- The counts behind the four measures. With N = total:
--   granularity           GP(B)         = squares / N^2
--   relative granularity  GP(D given B) = conflicts / N^2
--   dependency                          = positive / N
--   decisions                           = possible / N
--   entropy               H(D given B)  = nats / N / ln 2
-- The division is left to the reader, because PostgreSQL would round 1/2 down to 0.
-- Multiplying by 1e0 leaves whole numbers behind; no name for a double is common to all three engines.
-- Run: after example.sql, or over your own decision_table.
WITH cells AS (
    SELECT candidate, attrs, CAST(SUM(weight) AS /*wide*/DECIMAL(38, 0)/**/) AS c
    FROM decision_table
    GROUP BY candidate, attrs, decision
), blocks AS (
    SELECT candidate,
           CAST(SUM(c) AS /*wide*/DECIMAL(38, 0)/**/) AS n,
           COUNT(*) AS decisions,
           CAST(SUM(c * c) AS /*wide*/DECIMAL(38, 0)/**/) AS agreeing,
           SUM(c * LN(c * /*one*/1e0/**/)) AS c_ln_c
    FROM cells
    GROUP BY candidate, attrs
)
SELECT candidate,
       SUM(n) AS total,
       COUNT(*) AS blocks,
       SUM(n * n) AS squares,
       SUM(n * n - agreeing) AS conflicts,
       SUM(CASE WHEN decisions = 1 THEN n ELSE 0 END) AS positive,
       SUM(n * decisions) AS possible,
       SUM(n * LN(n * /*one*/1e0/**/) - c_ln_c) AS nats
FROM blocks
GROUP BY candidate
