"""Turns chunks into a stream of safe setpoints. Nothing here needs ROS or torch."""
