"""Flies a plan, step by step: exact steps by geometry, and visual ones by the policy. No ROS."""
