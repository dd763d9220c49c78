"""One way in for every table: CSV, TSV, gzipped, Excel, Parquet and ARFF."""
