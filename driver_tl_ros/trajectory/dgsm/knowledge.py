"""Moved to adaptation/model_file.py."""

from driver_tl_ros.trajectory.adaptation.model_file import starting_model

starting_knowledge = starting_model
