"""What the web server does with a request before any page runs."""
