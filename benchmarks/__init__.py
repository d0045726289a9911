"""Side-by-side measurements. Run them with `make bench`, on an idle machine."""
