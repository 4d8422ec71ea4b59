rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data:
    simulated: 'true'
  duration:
    nanoseconds: 500072753906
  files:
  - duration:
      nanoseconds: 500072753906
    message_count: 42362
    path: demo.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000000000000
  message_count: 42362
  relative_file_paths:
  - demo.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1700000000000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 4995
    topic_metadata:
      name: /perception/objects
      offered_qos_profiles: ''
      serialization_format: cdr
      type: visualization_msgs/msg/MarkerArray
      type_description_hash: 
        RIHS01_86cb8800b6fb05b5eff1abd7a56f62a5641d3ae9a1c29e78e67e704f1d067dcf
  - message_count: 24921
    topic_metadata:
      name: /vehicle/steering
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 12446
    topic_metadata:
      name: /ins/odometry
      offered_qos_profiles: ''
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: 
        RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  version: 8
