"""Steps that reshape rows, and the expressions in them."""
