"""Image files to arrays: finding cases by pattern, decoding, and fitting masks to images."""
