"""Which CAN signals or columns hold steering, speed and yaw rate, judged by names and data."""
