"""MariaDB and MySQL. DDL commits by itself, and most collations ignore case and accents."""
