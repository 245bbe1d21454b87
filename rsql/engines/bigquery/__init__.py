"""BigQuery, for which rsql only prints SQL."""
