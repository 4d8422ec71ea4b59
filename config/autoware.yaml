# A car that runs Autoware.
# Copy this file, and try it with: driver-tl inspect BAG --params-file FILE
/**:
  ros__parameters:
    steering:
      topic: /vehicle/status/steering_status  # radians at the tyre
      ratio: 15.0  # set your car's: it scales every angle, and a tyre angle cannot show it
    navigation:
      topic: /localization/kinematic_state
    objects:
      # Tracked objects, in `map`. Set `none` where perception is not running or not recorded.
      topic: /perception/object_recognition/tracking/objects
    # ControlModeReport (/vehicle/status/control_mode) and TurnIndicatorsReport
    # (/vehicle/status/turn_indicators_status) are found by their types where they exist. Steering
    # in AUTONOMOUS and AUTONOMOUS_STEER_ONLY is not learnt.
    vehicle:
      wheelbase: 2.7  # wheel_base in your vehicle_info.param.yaml
      # The outline from base_link, which is the rear axle. These are of Autoware's sample vehicle.
      front: 3.79  # wheel_base + front_overhang
      rear: 1.1  # rear_overhang
      width: 1.896  # wheel_tread + left_overhang + right_overhang
