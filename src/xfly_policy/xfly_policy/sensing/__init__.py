"""What both the mission and the follower make of the vehicle's sensors, without ROS."""
