"""Table files: delimited text, workbooks and Parquet."""
