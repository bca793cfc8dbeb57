"""The real client, gate and M2 code on a virtual clock and network. One seed gives one run.

The package is internal: use `m2sim lab`, `m2sim replay` and `m2sim explain`.
"""
