"""One module for each op: its cases, its inputs and its benchmark shapes."""
