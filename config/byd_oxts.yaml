# The paper's platform: a BYD on raw CAN, an OxTS unit, and fused objects.
# Copy this file, and try it with: driver-tl inspect BAG --params-file FILE
/**:
  ros__parameters:
    steering:
      topic: /from_can_bus  # can_msgs/Frame, as ros2_socketcan publishes it
      # Your car's DBC, beside this file or by its full path. None is shipped, and opendbc has none
      # for a BYD, so it must come from the maker or from your own decoding. The names below are an
      # untried example for an Atto 3. With any other DBC, delete the `signals` line and the
      # indicator's group: `inspect` then finds the angle from the data.
      dbc: byd_atto3.dbc
      signals: [STEER_MODULE_2.STEER_ANGLE_2]  # id 0x11F, in degrees
      ratio: 15.0  # `inspect` estimates yours
    indicator:
      signals: [STALKS.LEFT_BLINKER, STALKS.RIGHT_BLINKER]
    navigation:
      # The driver's forward-right-down body axes are recognised at once, and its degrees a second
      # after about a second of turning. Set `yaw_rate: deg` to have them right from the start.
      topic: /ins/odometry
      # The axes are the unit's own, not the car's. A mounting that is turned by a few degrees, or
      # by right angles, is estimated from the track after some 200 m. `inspect` writes it as
      # `mount_yaw`, which then holds from the first message. The unit's x axis must lie level.
      # By default the driver stamps with the unit's UTC, and CAN frames have the computer's time.
      # If `inspect` shows a clock offset, put it here, or set `stamp: receive`.
      time_offset: 0.0
    objects:
      # Any supported object type is found unaided. Name the topic if there are several.
      # topic: /perception/objects
      # Where the objects' frame is, from the OxTS unit's measuring point.
      mount_x: 0.0
      mount_y: 0.0
      mount_yaw: 0.0
    vehicle:
      wheelbase: 2.72  # the Atto 3's
