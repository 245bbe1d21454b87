"""How a scorecard is learned."""
