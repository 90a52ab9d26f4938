<?xml version="1.0"?>
<package format="3">
  <name>xfly_training</name>
  <version>0.1.0</version>
  <description>Data, behaviour cloning, Recovery DAgger, Flow-GRPO and evaluation for X-Fly.</description>
  <maintainer email="maintainers@x-fly.example">X-Fly maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- Python libraries are listed in the workspace's pyproject.toml; `make setup` installs them. -->
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>xfly_core</exec_depend>
  <exec_depend>xfly_policy</exec_depend>
  <exec_depend>xfly_sim_bridge</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
