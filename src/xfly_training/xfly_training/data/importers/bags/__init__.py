"""ROS 1 and ROS 2 bags: from their files to stamped poses and pictures."""
