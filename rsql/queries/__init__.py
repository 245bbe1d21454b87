"""SQL text: dialects, the templates in sql/ and SQL that users write. Nothing here runs a query."""
