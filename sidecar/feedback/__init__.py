"""Query expansion. Pure: term vectors in, weighted terms out."""
