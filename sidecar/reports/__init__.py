"""Results as blocks, and the renderers that draw them. No figure is computed here."""
