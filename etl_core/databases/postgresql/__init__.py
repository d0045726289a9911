"""PostgreSQL. Rows travel both ways by COPY, and an image is every value as text."""
