"""Links to PX4 and ArduPilot, without ROS. None of them arms a vehicle or changes its mode."""
