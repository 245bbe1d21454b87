"""Renders documents and rows: terminal, Markdown, HTML, JSON, CSV and Parquet."""
