"""Float64 mathematics, error bounds and number formats. A module named for an op defines it."""
