"""Running the core: compiled in float64, on every core, with progress."""
