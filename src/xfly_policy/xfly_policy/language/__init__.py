"""From an instruction to a plan or a refusal, without torch, a network or ROS."""
