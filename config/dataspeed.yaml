# A car with a Dataspeed drive-by-wire kit.
# Copy this file, and try it with: driver-tl inspect BAG --params-file FILE
/**:
  ros__parameters:
    steering:
      # ds_dbw_msgs' topic; dbw_ford_msgs and its siblings use /vehicle/steering_report. While the
      # report's `enabled` is true the kit is steering, and nothing is learnt. The turn signal's
      # report is found by its type.
      topic: /vehicle/steering/report
      # ds_dbw_msgs gave radians up to version 2.1.6: set `rad` for those.
      unit: auto
      ratio: 14.8  # `inspect` estimates yours
    # The kit's own Imu has no orientation, so navigation must come from an INS. Its Odometry is
    # found unaided. If it gives three topics instead, name them, as the kit has its own such types:
    # navigation:
    #   fix_topic: /gps/fix
    #   imu_topic: /imu/data
    #   twist_topic: /gps/vel
    vehicle:
      wheelbase: 2.85  # a Ford Fusion's or Lincoln MKZ's
