"""The only part of this package that imports `rclpy`."""
