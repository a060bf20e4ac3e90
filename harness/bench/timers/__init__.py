"""One timer for each kind of device. They run in worker processes."""
