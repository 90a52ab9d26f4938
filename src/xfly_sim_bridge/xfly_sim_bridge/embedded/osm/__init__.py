"""Cities from OpenStreetMap."""
