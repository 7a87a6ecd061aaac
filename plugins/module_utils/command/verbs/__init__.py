"""One function for each command: it calls an operation, and reports what that returns."""
