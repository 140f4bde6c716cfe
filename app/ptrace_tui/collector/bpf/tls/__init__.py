"""The worker behind --tls, which keeps probes on the TLS libraries of the targets."""
