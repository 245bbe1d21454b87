"""The search for short rules that scorecards, segments and the repair of lists share."""
