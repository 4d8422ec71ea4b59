"""Trajectory prediction for the surrounding vehicles, learnt continually with D-GSM.

Points in the plane are complex numbers, x + iy, so that a rotation is one product. Predicting
needs only NumPy. PyTorch is imported by the modules that train, and so only where training runs.
"""
