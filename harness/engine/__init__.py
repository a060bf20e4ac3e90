"""pytest as the engine: each (op, case, backend) is an item."""
