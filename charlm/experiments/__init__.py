"""Did that help? Sweeps and ladders train the runs that can tell, and `comparison` sets any runs side by side."""
