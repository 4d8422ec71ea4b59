"""Samples as frames of detections, with the car's own pose and the road that it is on."""
