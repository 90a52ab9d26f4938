cmake_minimum_required(VERSION 3.21)
project(xfly_interfaces)

# With no ROS 2 sourced, build against its wheels, in the virtual environment that Python finds them in.
if(NOT DEFINED ENV{ROS_DISTRO})
  execute_process(
    COMMAND python3 -c "import pathlib, rosidl_adapter; print(pathlib.Path(rosidl_adapter.__file__).parents[4])"
    OUTPUT_VARIABLE WHEELS OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND CMAKE_PREFIX_PATH "${WHEELS}")
  set(ENV{AMENT_PREFIX_PATH} "${WHEELS}")
  set(Python3_EXECUTABLE "${WHEELS}/bin/python")
endif()

find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} action/Fly.action DEPENDENCIES geometry_msgs)

if(WHEELS)
  # The wheels name the Python and NumPy headers of the machine that built them.
  get_directory_property(imported IMPORTED_TARGETS)
  list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
  set_target_properties(${imported} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
