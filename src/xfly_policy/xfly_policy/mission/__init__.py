"""From an instruction to chunks, without ROS."""
