<?xml version="1.0"?>
<package format="3">
  <name>xfly_policy</name>
  <version>0.1.0</version>
  <description>Flies a drone by a plain-language instruction: the policy and follower nodes.</description>
  <maintainer email="maintainers@x-fly.example">X-Fly maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- Python libraries are listed in the workspace's pyproject.toml; `make setup` installs them. -->
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>xfly_core</exec_depend>
  <exec_depend>xfly_interfaces</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
