"""Load on real processes over loopback. The package is internal: use `m2sim bench`."""
