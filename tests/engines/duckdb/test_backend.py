"""A private DuckDB. The conformance suite runs on a borrowed connection."""

import pytest

from rsql.errors import TimeLimitError
from tests.support.backends import scoped, total
from tests.support.engines import DuckDBEngine


@pytest.mark.parametrize("verb", ["query", "materialize", "stream"])
def test_a_time_limit_cancels_and_the_scope_goes_on(verb):
    with scoped(None) as backend:
        kept = backend.materialize("SELECT 7 AS x", "test")
        with pytest.raises(TimeLimitError), backend.time_limit(0.1):
            list(getattr(backend, verb)(DuckDBEngine.endless_query, "test"))
        assert total(backend, kept) == 7
