# A start for `params_file:=` or `--params-file`: the parameters that people tune, at their defaults.
# `ros2 param describe /policy NAME` gives any parameter's meaning and range. What has a launch argument
# (k, cruise_speed, camera_pitch, checkpoint and so on) is best given there.
/**/policy:
  ros__parameters:
    threads: 2
    seed: 0
    input_timeout: 1.0
    hold_timeout: 30.0

/**/follower:
  ros__parameters:
    acceleration: 3.0
    climb_speed: 3.0
    yaw_rate: 60.0
    fence_radius: 300.0
    max_climb: 60.0
    max_descent: 60.0
    depth_brake: true

/**/bridge:
  ros__parameters:
    lag: 0.05
    tilt: false
    wind: 0.0
    pose_noise: 0.0
    camera_delay: 0.0
    camera_rate: 10.0
