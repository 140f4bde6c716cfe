"""Each file here has a FEATURE, which the engine finds by itself."""
