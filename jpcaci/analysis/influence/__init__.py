"""Which rows a statistic hangs on."""
