"""The rclpy shells round the core."""
