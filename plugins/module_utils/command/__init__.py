"""`queue-workers`. Root's runs in its own process; anyone else's is sent to the listener, which runs it as root."""
