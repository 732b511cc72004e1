"""SQLite for records, Parquet for samples, and jobs."""
