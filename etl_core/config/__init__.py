"""What people configure: workspace settings, job files and the choices for one run."""
