"""What `xfly bench` measures, and what it measures against."""
