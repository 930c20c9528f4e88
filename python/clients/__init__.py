"""The real clients of the formats that `cvcqa serve` speaks, for its tests."""
