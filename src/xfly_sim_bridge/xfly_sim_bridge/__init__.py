"""Simulators behind one batched interface, and the node that puts them on a ROS graph."""
