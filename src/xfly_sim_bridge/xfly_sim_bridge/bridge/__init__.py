"""The simulated vehicle and its clock, without ROS."""
